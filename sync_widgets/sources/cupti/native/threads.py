"""What the native code knows of the thread that it runs on. None of this takes the GIL."""

from sync_widgets.sources.cupti.native.intrinsics import (
    c_function,
    call_with_one,
    compiled,
    stack_words,
    word_at,
)
from sync_widgets.sources.cupti.native.layouts import THREAD, Shared

_THREAD_BYTES = THREAD.itemsize
_thread_state = c_function("PyGILState_GetThisThreadState", 0)
_get_local = c_function("pthread_getspecific", 1)
_set_local = c_function("pthread_setspecific", 2)
_allocate = c_function("calloc", 2)
_one_word = stack_words(1)


@compiled
def now_on(shared: Shared) -> int:
    time = _one_word(0)
    call_with_one(shared.clock, time)
    return int(word_at(time))


@compiled
def step_counter(shared: Shared) -> int:
    """The address of its `THREAD`, which starts with its count of lines and is never freed."""
    counter = _get_local(shared.thread_key)
    if not counter:
        counter = _allocate(1, _THREAD_BYTES)
        _set_local(shared.thread_key, counter)
    return int(counter)


@compiled
def innermost_frame(shared: Shared) -> int:
    """0 if it runs no Python. A thread's own frames stand still while it is in here."""
    frame = _thread_state()
    if frame:
        frame = word_at(frame + shared.frame_offset)
    if frame and shared.inner_frame_offset >= 0:
        frame = word_at(frame + shared.inner_frame_offset)
    return int(frame)
