"""The machine code that hands CUPTI its buffers, called here as CUPTI calls it."""

import ctypes
from concurrent.futures import ThreadPoolExecutor

from sync_widgets.sources.cupti import activity_buffers
from tests.helpers.platforms import linux_only

pytestmark = linux_only

WORD = ctypes.c_uint64
REQUEST = ctypes.CFUNCTYPE(None, *[ctypes.POINTER(WORD)] * 3)
COMPLETE = ctypes.CFUNCTYPE(None, WORD, ctypes.c_uint32, WORD, WORD, WORD)


def fill(number):
    request, complete = activity_buffers.callbacks()
    buffer, size, most_records = WORD(), WORD(), WORD(7)
    REQUEST(request)(buffer, size, most_records)
    assert (buffer.value % 8, most_records.value) == (0, 0)
    ctypes.memset(buffer.value, 0xFF, size.value)
    text = str(number).encode()
    ctypes.memmove(buffer.value, text, len(text))
    COMPLETE(complete)(0, 0, buffer, size, len(text))


def taken():
    return [int(ctypes.string_at(*buffer)) for buffer in activity_buffers.full_buffers()]


def test_buffers_come_back_once_and_oldest_first():
    for number in (5, 1234, 77):
        fill(number)
    assert taken() == [5, 1234, 77]
    assert taken() == []


def test_threads_lose_no_buffer():
    fill(0)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(fill, range(1, 200)))
    assert sorted(taken()) == list(range(200))


def test_no_buffer_is_given_past_the_limit(monkeypatch):
    monkeypatch.setattr(activity_buffers, "MOST_BYTES", 100)
    request, complete = activity_buffers.callbacks()
    given = []
    for _ in range(3):
        buffer, size, most_records = WORD(1), WORD(1), WORD(1)
        REQUEST(request)(buffer, size, most_records)
        given.append((bool(buffer.value), bool(size.value)))
        COMPLETE(complete)(0, 0, buffer, size, 60)
    assert given == [(True, True), (True, True), (False, False)]
    assert [used for _, used in activity_buffers.full_buffers()] == [60, 60]
