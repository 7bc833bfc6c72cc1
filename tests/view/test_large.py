"""What keeps a large timeline quick must not change what it says."""

from dataclasses import fields, replace

import numpy as np
import pytest

import sync_widgets as sw
from benchmarks.synthetic_runs import synthetic_run
from sync_widgets.trace.records import Event, Op, Source, Stream, Thread
from sync_widgets.view import op_text
from sync_widgets.widgets.packing import packed
from tests.helpers.stills import still_of
from tests.helpers.support import case_trace, ops_of

TRACE = case_trace("host_reads_before_download_lands.broken")
READ = TRACE.findings()[0].ops[1].accesses[0]
OTHER_VALUES = {
    "api": ["cuLaunchKernel", "cudaLaunchKernel"],
    "kind": ["memset"],
    "thread": [Thread(9, "other")],
    "stream": [Stream(9, "other", "legacy")],
    "event": [Event(9, "other")],
    "source": [Source("other", 9, "other")],
    "direction": ["device-to-device"],
    "memory": ["managed"],
    "grid": [(9, 1, 1)],
    "block": [(9, 1, 1)],
    "accesses": [
        (READ._replace(**change),)
        for change in (
            {},
            {"mode": "atomic"},
            {"certain": False},
            {"name": "other"},
            {"name": None},
            {"name": None, "memory": "device"},
        )
    ],
}


def words_by_key(op):
    captions = op_text.host_captions(op, None), op_text.device_captions(op), op_text.is_drawn(op)
    mark = op.kind == "host-access" and op_text.mark_caption(op)
    yield ("look", op_text.look(op, None)), (captions, mark)
    yield ("uses", op_text.uses_key(op)), op_text.uses(op)
    yield op_text.description_key(op, True, 0), op_text.describe(op, True, 0)


@pytest.mark.parametrize("field", [field.name for field in fields(Op)])
def test_operations_share_words_only_if_they_would_get_the_same(field):
    said = {}
    for op in ops_of(TRACE, "kernel", "copy", "host-access", "stream-sync"):
        for value in (getattr(op, field), *OTHER_VALUES.get(field, [0, 9])):
            text = str(value) if isinstance(getattr(op, field), str) else value
            for key, words in words_by_key(replace(op, **{field: text})):
                assert said.setdefault(key, words) == words


@pytest.fixture(scope="module")
def large():
    return sw.Trace(synthetic_run("streams chained by events", 30_000))


def test_a_large_traces_details_are_sent_between_its_widget_and_its_still(large, monkeypatch):
    timeline, had_details = sw.Timeline(large), []
    monkeypatch.setattr(
        "sync_widgets.widgets.base.display",
        lambda *_, **__: had_details.append(bool(timeline._details)),
    )
    timeline._ipython_display_()
    assert had_details == [False, True]
    assert sw.Timeline(TRACE)._details


def test_an_operation_takes_under_a_hundred_bytes_to_send(large):
    timeline = sw.Timeline(large)
    timeline._send_deferred()
    parts = [*packed(timeline._view).values(), *packed(timeline._details).values()]
    assert sum(map(len, parts)) < 100 * len(large.ops)


def test_streams_that_mostly_wait_stay_pale_in_the_still(large):
    still = still_of(sw.Timeline(large))
    lanes = still[len(still) // 4 : len(still) // 2, 300:1000]
    assert np.median(lanes.mean(axis=2)) > 0.65
