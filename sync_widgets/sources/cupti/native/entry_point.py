"""The CUPTI callback. It times each driver call, and asks Python only about a new one."""

import functools
from collections.abc import Callable

from sync_widgets.sources.cupti.native import layouts
from sync_widgets.sources.cupti.native.intrinsics import (
    WORD,
    c_callable,
    c_function,
    call_with_six,
    compiled,
    fetch_add,
    int_at,
    stack_words,
    store_word,
    structure,
    word_at,
)
from sync_widgets.sources.cupti.native.keys import (
    dict_size,
    head_of,
    keys_of_launch,
    list_size,
    shared_at,
    stream_of_launch,
)
from sync_widgets.sources.cupti.native.layouts import Call, Form, Row, Shared, Template
from sync_widgets.sources.cupti.native.threads import now_on, step_counter
from sync_widgets.sources.rawlog.log import PER_THREAD_HANDLE

_DRIVER_CALLS, _NOT_READY = 1, 600
_POLL_NS = 50_000
_FLAT_BYTES = layouts.MOST_ARGUMENT_WORDS * WORD
_ROW_BYTES, _FORM_BYTES = layouts.ROW.itemsize, layouts.FORM.itemsize
_TEMPLATE_BYTES = layouts.TEMPLATE.itemsize

_call_at, _row_at = structure(layouts.CALL), structure(layouts.ROW)
_form_at, _template_at = structure(layouts.FORM), structure(layouts.TEMPLATE)
_thread_at = structure(layouts.THREAD)
_three_words = stack_words(3)
_copy = c_function("memcpy", 3)
_is_running = c_function("Py_IsInitialized", 0)
_take_gil, _release_gil = c_function("PyGILState_Ensure", 0), c_function("PyGILState_Release", 1)
_this_thread = c_function("PyThreadState_Get", 0)
_hide = c_function("PyThreadState_EnterTracing", 1)
_show = c_function("PyThreadState_LeaveTracing", 1)
_fetch_error, _restore_error = c_function("PyErr_Fetch", 3), c_function("PyErr_Restore", 3)


@compiled
def _ask(handler: int, ticket: int, detail: int, entry_point: int, call: Call) -> int:
    """Trace functions do not see the handler, and an exception that is being raised survives it."""
    if not _is_running() & 0xFF:
        return 0
    gil, error = _take_gil(), _three_words(0)
    thread = _this_thread()
    _hide(thread)
    _fetch_error(error, error + WORD, error + 2 * WORD)
    reply = call_with_six(
        handler, ticket, detail, entry_point, call.arguments, call.symbol, call.context
    )
    _restore_error(word_at(error), word_at(error + WORD), word_at(error + 2 * WORD))
    _show(thread)
    _release_gil(gil)
    return int(reply)


@compiled
def _row(shared: Shared, ticket: int) -> Row:
    index = ticket if 0 <= ticket < shared.row_count else shared.row_count
    return _row_at(shared.rows + index * _ROW_BYTES)


@compiled
def _template(shared: Shared, number: int) -> Template:
    return _template_at(shared.templates + number * _TEMPLATE_BYTES)


@compiled
def _slot(shared: Shared, key: int) -> int:
    """Where the number of the template with this key or head is, or else a zero.

    Each template takes two slots at most, which leaves half of them free.
    """
    index = key >> 40
    while True:
        slot = shared.slots + (index & layouts.SLOTS - 1) * WORD
        found = _template(shared, word_at(slot))
        if not word_at(slot) or key in (found.head, found.key):
            return int(slot)
        index += 1


@compiled
def _room(shared_address: int, size: int) -> int:
    """The address of so many bytes for a payload, or 0."""
    offset = fetch_add(shared_address + layouts.PAYLOAD_USED, (size + WORD - 1) & -WORD)
    return (
        shared_at(shared_address).payloads + offset if offset + size <= layouts.PAYLOAD_BYTES else 0
    )


@compiled
def _copy_arguments(shared: Shared, call: Call, form: Form, ticket: int) -> bool:
    """Returns whether its stream, if it has one, is known."""
    stream, row = 0, _row(shared, ticket)
    if form.kind != layouts.FLAT:
        stream = row.payload = stream_of_launch(call, form)
    elif form.size:
        row.payload = shared.payloads + ticket * _FLAT_BYTES
        _copy(row.payload, call.arguments, form.size)
        if form.stream_offset >= 0:
            stream = word_at(call.arguments + form.stream_offset)
    slot = shared.known_streams + stream % layouts.STREAM_SLOTS * WORD
    return bool(stream <= PER_THREAD_HANDLE or word_at(slot) == stream)


@compiled
def _find(shared_address: int, call: Call, form: Form, entry_point: int, ticket: int) -> int:
    """The number of the template that the call repeats, or 0. What differs goes in the payload."""
    shared = shared_at(shared_address)
    is_known = shared.checks or _copy_arguments(shared, call, form, ticket)
    if not is_known or not shared.finds_repeats:
        return 0
    head = head_of(shared, call, form, entry_point)
    number = word_at(_slot(shared, head))
    if _template(shared, number).head != head:  # another thread may have just taken a free slot
        return 0
    if not shared.checks or form.kind == layouts.FLAT:
        return int(number)

    own, loose, count = keys_of_launch(shared, call, form, _template(shared, number), 0)
    number = word_at(_slot(shared, own)) or word_at(_slot(shared, loose))
    template = _template(shared, number)
    if (template.key != own and template.key != loose) or count != template.pointers:
        return 0
    row = _row(shared, ticket)
    row.payload = _room(shared_address, max(count, 0) * WORD + template.parameter_bytes)
    if not row.payload:
        return 0
    keys_of_launch(shared, call, form, template, row.payload)
    return int(number)


@compiled
def _remember(shared: Shared, call: Call, form: Form, entry_point: int, number: int) -> None:
    if not number or not shared.finds_repeats:
        return
    template = _template(shared, number)
    template.head = head_of(shared, call, form, entry_point)
    if shared.checks and form.kind != layouts.FLAT:
        own, loose, count = keys_of_launch(shared, call, form, template, 0)
        if count != template.pointers:
            return
        template.key = loose if template.pointers_may_differ else own
        store_word(_slot(shared, template.key), number)
    store_word(_slot(shared, template.head), number)


@compiled
def _needs_python(shared: Shared, form: Form, template: Template) -> bool:
    if shared.always_asks or not template.pending:
        return bool(shared.always_asks)
    if shared.may_lose_lines and word_at(step_counter(shared)) == template.last_step:
        return True
    return bool(
        dict_size(template.pending) or (form.kind == layouts.FLAT and list_size(shared.watched))
    )


@compiled
def _ticket_for(shared_address: int, form: Form, now: int) -> int:
    """A loop that polls would use up all rows in a second, so most of its failures are left out."""
    shared = shared_at(shared_address)
    thread = _thread_at(step_counter(shared))
    if form.is_query and now < thread.polls_until:
        last = _row(shared, thread.poll_ticket)
        if last.template and last.result == _NOT_READY:
            last.start = last.end = last.left = last.result = 0
            return int(thread.poll_ticket)
    thread.poll_ticket = fetch_add(shared_address + layouts.TICKETS, 1)
    thread.polls_until = now + _POLL_NS if form.is_query else 0
    return int(thread.poll_ticket)


@compiled
def _on_entry(shared_address: int, entry_point: int, call: Call, form: Form, now: int) -> None:
    shared, ticket = shared_at(shared_address), _ticket_for(shared_address, form, now)
    row, number = _row(shared, ticket), 0
    row.correlation, row.entered = call.correlation, now
    if ticket < shared.row_count and form.kind != layouts.NEVER_REPEATED:
        number = _find(shared_address, call, form, entry_point, ticket)
    template, reply = _template(shared, number), layouts.KEEP
    if not number or _needs_python(shared, form, template):
        reply = _ask(shared.on_entry, ticket, number, entry_point, call)
        _remember(shared, call, form, entry_point, reply >> layouts.TEMPLATE_SHIFT)
        now = now_on(shared)
    if number and template.pending:
        row.step = template.last_step = word_at(step_counter(shared))
    store_word(call.kept, 2 * ticket + (1 if reply & layouts.SEE_EXIT else 0))
    if reply & layouts.KEEP:
        row.template, row.start = number, now


@compiled
def _on_exit(shared: Shared, entry_point: int, call: Call, form: Form, now: int) -> None:
    ticket = word_at(call.kept) >> 1
    row = _row(shared, ticket)
    # A call that began before this capture brings a stale ticket, or none.
    if 0 <= ticket < shared.row_count and row.correlation != call.correlation:
        return
    row.end = row.left = now
    row.result = int_at(call.result)
    if word_at(call.kept) & 1:
        reply = _ask(shared.on_exit, ticket, row.result, entry_point, call)
        _remember(shared, call, form, entry_point, reply >> layouts.TEMPLATE_SHIFT)
        row.left = now_on(shared)


@compiled
def _on_driver_call(shared_address: int, entry_point: int, call: Call) -> None:
    shared = shared_at(shared_address)
    now, form = now_on(shared), _form_at(shared.forms + entry_point * _FORM_BYTES)
    if call.is_exit:
        _on_exit(shared, entry_point, call, form, now)
    else:
        _on_entry(shared_address, entry_point, call, form, now)


def _callback(checksum: int) -> Callable[..., None]:
    def callback(shared_address: int, domain: int, entry_point: int, data: int) -> None:
        if domain == _DRIVER_CALLS and checksum >= 0:
            _on_driver_call(shared_address, entry_point, _call_at(data))

    return callback


@functools.cache
def address() -> int:
    """For cuptiSubscribe. Its user data has to be the address of a `SHARED`."""
    return c_callable("void(int64, int32, int32, int64)", _callback)
