"""What the expression behind a CUDA call is, and which variables it uses."""

import linecache
import sys
import types
import weakref

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sync_widgets.sources.host.operands import operands, visible_values
from sync_widgets.sources.host.ranges import Range, WatchedRanges
from sync_widgets.sources.host.sites import site_of
from tests.helpers.branches import must_reach, reached


def last_site(source, *, with_source=True):
    """The callee and array operands at the last thing that the source does to an array."""
    seen = []

    class Array:
        __cuda_array_interface__ = None

        def look(self, *args, **kwargs):
            frame = sys._getframe(1)
            site = site_of(frame)
            found = [o for o in operands(frame, site) if isinstance(o.value, Array)]
            seen.append((site.callee, [(o.text, o.index, o.role[:3]) for o in found]))
            return self

        def __bool__(self):
            seen.append((site_of(sys._getframe(1)).callee, []))
            return True

        def __format__(self, spec):
            seen.append((site_of(sys._getframe(1)).callee, []))
            return ""

        get = reshape = __call__ = __getitem__ = __setitem__ = __add__ = __iadd__ = look
        __gt__ = __enter__ = __exit__ = look
        T = property(lambda self: self)

    a, b = Array(), Array()
    variables = {"a": a, "b": b, "f": Array(), "k": np.int64(1), "pair": [a, b]}
    variables["box"] = types.SimpleNamespace(frames=a, named={"x": b})
    name = f"<{source} {with_source}>"
    if with_source:
        linecache.cache[name] = (0, None, (source + "\n").splitlines(True), name)
    exec(compile(source, name, "exec"), variables)
    return seen[-1]


@pytest.mark.parametrize(
    ("source", "callee"),
    [
        ("a.get()", "get"),
        ("(a\n .reshape(1)\n .get())", "get"),
        ("f(a, None, None, None)", "f"),
        ("f[1, 2](a)", "[]()"),
        ("a[1:]", "[]"),
        ("a[0] = 1", "[]="),
        ("f'x {a:.1f}'", "format"),
        ("f'x {a.get() is None}'", "get"),
        ("with a.get():\n    pass", "with"),
        ("if a > 1:\n    pass", "if"),
        ("x = not a", "if"),
        ("assert a > 1", "assert"),
        ("a + b", None),
        ("[a.get() for _ in range(2)]", "get"),
    ],
)
def test_callee(source, callee):
    assert last_site(source)[0] == callee


@pytest.mark.parametrize(
    ("source", "found"),
    [
        ("f(1, (a, 2), out=b)", [("a", None, "arg"), ("b", None, "out")]),
        ("f(*pair)", [("pair[0]", None, "arg"), ("pair[1]", None, "arg")]),
        ("pair[k].get()", [("pair[1]", None, "arg")]),
        (
            "box.frames + box.named['x']",
            [("box.frames", None, "arg"), ("box.named['x']", None, "arg")],
        ),
        ("f(a[k + 1 :, -1, ...])", [("a", (slice(2, None), -1, ...), "arg")]),
        ("f(a[1].T, b.reshape(2))", [("a", None, "arg"), ("b", None, "arg")]),
        ("f(a[abs(k)])", [("a", None, "arg")]),
        ("a[:k] = b", [("a", (slice(None, 1),), "out"), ("b", None, "arg")]),
        ("a += b", [("a", None, "out"), ("b", None, "arg")]),
    ],
)
def test_operands(source, found):
    assert last_site(source)[1] == found


def test_code_without_source_has_no_operands():
    assert last_site("a.get()", with_source=False) == (None, [])


def test_visible_values_look_one_level_down_and_keep_nothing():
    field = np.zeros(1)
    chunks = [np.zeros(1)]
    alive = weakref.ref(field)
    names = [name for name, _ in visible_values(sys._getframe(), (np.ndarray,))]
    assert names == ["field", "chunks[0]"]
    del field, chunks
    assert alive() is None


@must_reach(replaced=25, removed=25)
@given(st.lists(st.tuples(st.integers(0, 20), st.integers(1, 8), st.sampled_from([None, 1, 2]))))
def test_ranges_agree_with_a_map_of_bytes(changes):
    ranges, owners = WatchedRanges(), {}
    for start, size, allocation in changes:
        if allocation:
            ranges.add(Range(start, start + size, "pinned", allocation))
        else:
            ranges.remove(start, start + size)
        covered = {owners.get(byte) for byte in range(start, start + size)} - {None, allocation}
        reached(replaced=covered and allocation, removed=covered and not allocation)
        owners.update(dict.fromkeys(range(start, start + size), allocation))
    for byte in range(30):
        found = ranges.find(byte, byte + 1)
        assert (found and found.allocation) == owners.get(byte)
