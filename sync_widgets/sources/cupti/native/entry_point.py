"""The CUPTI callback. It times each driver call, and asks Python only about a new one."""

import functools
from collections.abc import Callable

from sync_widgets.sources.cupti.native import layouts
from sync_widgets.sources.cupti.native.intrinsics import (
    WORD,
    c_callable,
    c_function,
    call_with_one,
    call_with_six,
    compiled,
    fetch_add,
    int_at,
    stack_words,
    store_word,
    structure,
    word_at,
)
from sync_widgets.sources.cupti.native.keys import head_of, keys_of_launch, shared_at
from sync_widgets.sources.cupti.native.layouts import Call, Form, Row, Shared, Template

_DRIVER_CALLS = 1
_ROW_BYTES, _FORM_BYTES = layouts.ROW.itemsize, layouts.FORM.itemsize
_TEMPLATE_BYTES = layouts.TEMPLATE.itemsize

_call_at, _row_at = structure(layouts.CALL), structure(layouts.ROW)
_form_at, _template_at = structure(layouts.FORM), structure(layouts.TEMPLATE)
_three_words = stack_words(3)
_copy = c_function("memcpy", 3)
_is_running = c_function("Py_IsInitialized", 0)
_take_gil, _release_gil = c_function("PyGILState_Ensure", 0), c_function("PyGILState_Release", 1)
_this_thread = c_function("PyThreadState_Get", 0)
_hide = c_function("PyThreadState_EnterTracing", 1)
_show = c_function("PyThreadState_LeaveTracing", 1)
_fetch_error, _restore_error = c_function("PyErr_Fetch", 3), c_function("PyErr_Restore", 3)
# These only read a length, and so need no GIL.
_list_size, _dict_size = c_function("PyList_Size", 1), c_function("PyDict_Size", 1)


@compiled
def _now(shared: Shared) -> int:
    time = _three_words(0)
    call_with_one(shared.clock, time)
    return int(word_at(time))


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
def _slot(shared: Shared, key: int) -> int:
    return int(shared.slots + (key >> 40 & layouts.SLOTS - 1) * WORD)


@compiled
def _template(shared: Shared, number: int) -> Template:
    return _template_at(shared.templates + number * _TEMPLATE_BYTES)


@compiled
def _find(shared_address: int, call: Call, form: Form, entry_point: int, row: Row) -> int:
    """The number of the template that the call repeats, or 0. What differs goes in the payload."""
    shared = shared_at(shared_address)
    head = head_of(shared_address, call, form, entry_point)
    number = word_at(_slot(shared, head))
    if not number or _template(shared, number).head != head:
        return 0
    size = 0 if shared.checks else form.size
    if shared.checks and form.kind != layouts.FLAT:
        own, loose, count = keys_of_launch(shared, call, form, _template(shared, number), 0)
        number = word_at(_slot(shared, own))
        if _template(shared, number).key != own:
            number = word_at(_slot(shared, loose))
            if _template(shared, number).key != loose:
                return 0
        if count != _template(shared, number).pointers:
            return 0
        size = count * WORD + _template(shared, number).parameter_bytes
    if size:
        offset = fetch_add(shared_address + layouts.PAYLOAD_USED, (size + WORD - 1) & -WORD)
        if offset + size > layouts.PAYLOAD_BYTES:
            return 0
        row.payload = shared.payloads + offset
        if form.kind == layouts.FLAT:
            _copy(row.payload, call.arguments, size)
        else:
            keys_of_launch(shared, call, form, _template(shared, number), row.payload)
    return int(number)


@compiled
def _remember(shared_address: int, call: Call, form: Form, entry_point: int, number: int) -> None:
    shared = shared_at(shared_address)
    template = _template(shared, number)
    template.head = head_of(shared_address, call, form, entry_point)
    if shared.checks and form.kind != layouts.FLAT:
        own, loose, count = keys_of_launch(shared, call, form, template, 0)
        if count != template.pointers:
            return
        template.key = loose if template.pointers_may_differ else own
        store_word(_slot(shared, template.key), number)
    store_word(_slot(shared, template.head), number)


@compiled
def _needs_python(shared: Shared, template: Template) -> bool:
    """With no new line since the last such call, its thread may no longer be traced."""
    return bool(
        shared.always_asks
        or template.always_asks
        or (template.steps and word_at(template.steps) == template.last_step)
        or (template.steps and (_list_size(shared.watched) or _dict_size(template.pending)))
    )


@compiled
def _on_driver_call(shared_address: int, entry_point: int, data: int) -> None:
    shared, call = shared_at(shared_address), _call_at(data)
    now = _now(shared)
    form = _form_at(shared.forms + entry_point * _FORM_BYTES)
    ticket = (
        word_at(call.kept) >> 1 if call.is_exit else fetch_add(shared_address + layouts.TICKETS, 1)
    )
    has_row = 0 <= ticket < shared.row_count
    row = _row_at(shared.rows + (ticket if has_row else shared.row_count) * _ROW_BYTES)

    if call.is_exit:
        # A call that began before this capture brings a stale ticket, or none.
        if has_row and row.correlation != call.correlation:
            return
        row.end = row.left = now
        row.result = int_at(call.result)
        if word_at(call.kept) & 1:
            reply = _ask(shared.on_exit, ticket, row.result, entry_point, call)
            number = reply >> layouts.TEMPLATE_SHIFT
            if number:
                _remember(shared_address, call, form, entry_point, number)
            row.left = _now(shared)
        return

    row.correlation, row.entered = call.correlation, now
    number = 0
    if has_row and form.kind != layouts.NEVER_REPEATED:
        number = _find(shared_address, call, form, entry_point, row)
    template, reply = _template(shared, number), layouts.KEEP
    if not number or _needs_python(shared, template):
        reply = _ask(shared.on_entry, ticket, number, entry_point, call)
        new = reply >> layouts.TEMPLATE_SHIFT
        if new:
            _remember(shared_address, call, form, entry_point, new)
    if number and template.steps:
        row.step = template.last_step = word_at(template.steps)
    store_word(call.kept, 2 * ticket + (1 if reply & layouts.SEE_EXIT else 0))
    if reply & layouts.KEEP:
        row.template, row.start = number, _now(shared)


def _callback(checksum: int) -> Callable[..., None]:
    def callback(shared_address: int, domain: int, entry_point: int, data: int) -> None:
        if domain == _DRIVER_CALLS and checksum >= 0:
            _on_driver_call(shared_address, entry_point, data)

    return callback


@functools.cache
def address() -> int:
    """For cuptiSubscribe. Its user data has to be the address of a `SHARED`."""
    return c_callable("void(int64, int32, int32, int64)", _callback)
