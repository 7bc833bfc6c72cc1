"""Which launches count as an earlier one again. Bytes stand in for the callback's keys."""

import struct
import sys
import threading

import pytest

from sync_widgets.sources.cupti.callback import KEY_HEAD_BYTES
from sync_widgets.sources.cupti.launch_cache import LaunchCache
from sync_widgets.sources.host.call_sites import CallSites
from sync_widgets.sources.host.watch import HostWatch

A, B = 0x7F00_0000_0000, 0x7F00_0010_0000


def word(value):
    return struct.pack("<Q", value)


@pytest.fixture
def launch():
    """Returns the parameters that a repeated launch is given, or None for a new one."""
    host = HostWatch(
        [], CallSites(sys._getframe()), now=int, thread=threading.get_native_id, line_of=id
    )
    launches = LaunchCache(host)

    def launch(*parameters, passes_shapes=False, head=b"k"):
        key = head.ljust(KEY_HEAD_BYTES) + b"".join(parameters)
        if found := launches.find(key):
            return tuple(map(bytes.fromhex, found[0].args_for(found[2])["parameters"]))
        pointers = [(i, 0) for i, one in enumerate(parameters) if one[:8] in (word(A), word(B))]
        args = {"parameters": [one.hex() for one in parameters], "pointers": pointers}
        return launches.add(key, {"args": args}, sys._getframe(1), passes_shapes)

    return launch


@pytest.mark.parametrize(
    ("first", "second", "passes_shapes", "is_repeated"),
    [
        ((word(A), word(5)), (word(A), word(5)), False, True),
        ((word(A), word(5)), (word(A), word(6)), False, False),  # perhaps the array's size
        ((word(A), word(5)), (word(A), word(6)), True, True),
        ((word(A), word(5)), (word(B), word(5)), True, False),
        ((word(A), word(0)), (word(A), word(B)), True, False),  # an empty array, then a real one
        ((b"abcd", word(A), b"e"), (b"ABCD", word(A), b"E"), True, True),
        ((word(A) + word(5), b"abcd"), (word(A) + word(5), b"ABCD"), False, True),
        ((word(A) + word(5), b"abcd"), (word(A) + word(6), b"abcd"), False, False),
    ],
)
def test_only_plain_numbers_may_differ(launch, first, second, passes_shapes, is_repeated):
    found = [
        launch(*parameters, passes_shapes=passes_shapes) for parameters in (first, second, first)
    ]
    assert found == [None, second if is_repeated else None, first]


def test_another_line_or_kernel_is_another_launch(launch):
    assert launch(word(A), word(1), passes_shapes=True) is None
    assert launch(word(A), word(1), passes_shapes=True) is None
    assert launch(word(A), word(2), passes_shapes=True) is None
    assert [launch(word(A), head=head) for head in (b"1", b"2")] == [None, None]
