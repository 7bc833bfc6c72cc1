"""Helpers for the tests of files: a full disk, damage, and text that tries to be more than text."""

import contextlib
import json
from pathlib import Path

import pytest
from hypothesis import strategies as st

from sync_widgets.cli.report_formats import as_document, as_text
from sync_widgets.trace import validation
from sync_widgets.view.view_model import Subject, timeline_view

SAVED_TRACES = Path(__file__).parents[1] / "data" / "saved_traces"
SCHEMA = json.loads(validation.SCHEMA_PATH.read_bytes())
MARKUP = r"</script><b>&amp;$\frac{$"
ESCAPES = "\x1b[2J\r\n\x9b\u202e"

JSON_VALUES = st.recursive(
    st.one_of(st.none(), st.booleans(), st.integers(), st.floats(), st.sampled_from(["", ESCAPES])),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=4,
)


@contextlib.contextmanager
def disk_full_after(size):
    """No file can grow past `size`. Python ignores the signal, so a write fails part-way."""
    resource = pytest.importorskip("resource", reason="needs POSIX's limit on file sizes")
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)


def use_in_every_way(trace):
    assert repr(trace).replace("\n", "").isprintable()
    assert as_text(trace).replace("\n", "").isprintable()
    breakdown = trace.breakdown()
    assert sum(segment.duration for segment in breakdown.critical_path) == breakdown.duration
    assert min(*breakdown.busy.values(), *breakdown.idle.values()) >= 0
    view = timeline_view([Subject(trace._review, "")])
    assert len(view["panels"][0]["ops"]) == len(trace.ops)
    json.dumps([as_document(trace), view], allow_nan=False, default=lambda column: column.tolist())


def places_in(value):
    """Every (container, key) inside a JSON value."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places_in(value[key])


def damage(document, data):
    """Removes one value anywhere in it, or replaces that with any other."""
    places = list(places_in(document))
    container, key = places[data.draw(st.integers(0, len(places) - 1))]
    if data.draw(st.booleans()):
        container[key] = data.draw(JSON_VALUES)
    else:
        del container[key]
