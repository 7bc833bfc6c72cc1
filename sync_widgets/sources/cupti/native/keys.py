"""Hashes a driver call, to find the earlier one that it repeats. None of this takes the GIL."""

from sync_widgets.sources.cupti.native import layouts
from sync_widgets.sources.cupti.native.intrinsics import (
    WORD,
    byte_at,
    c_function,
    compiled,
    int_at,
    store_word,
    structure,
    word_at,
)
from sync_widgets.sources.cupti.native.layouts import Call, Form, Shared, Template
from sync_widgets.sources.cupti.native.threads import innermost_frame, step_counter
from sync_widgets.sources.rawlog.log import ADDRESSES

_LEAST_ADDRESS, _ADDRESS_LIMIT = ADDRESSES.start, ADDRESSES.stop
_RANGE_BYTES = layouts.RANGE.itemsize
_ATTRIBUTE_BYTES = 72  # CUlaunchAttribute: an id, padding, and a value
_PROGRAMMATIC_SERIALIZATION = 6

shared_at = structure(layouts.SHARED)
_range_at = structure(layouts.RANGE)
_copy = c_function("memcpy", 3)
# These only read a length, and so need no GIL.
list_size, dict_size = c_function("PyList_Size", 1), c_function("PyDict_Size", 1)


@compiled
def mixed(key: int, value: int) -> int:
    product = (key ^ value) * 0x2545F4914F6CDD1D
    return (product ^ ((product >> 32) & 0xFFFFFFFF)) * 0x5851F42D4C957F2D ^ 1


@compiled
def _range_of(shared: Shared, value: int) -> int:
    """The address of the entry for the allocation that holds it, or 0."""
    if _LEAST_ADDRESS <= value < _ADDRESS_LIMIT:
        at = shared.ranges + shared.range_count * _RANGE_BYTES
        while at > shared.ranges:
            at -= _RANGE_BYTES
            if _range_at(at).start <= value < _range_at(at).end:
                return int(at)
    return 0


@compiled
def stream_of_launch(call: Call, form: Form) -> int:
    if form.kind == layouts.LAUNCH:  # function, seven 32-bit sizes, stream, parameters
        return int(word_at(call.arguments + 5 * WORD))
    return int(word_at(word_at(call.arguments) + 4 * WORD))


@compiled
def head_of(shared: Shared, call: Call, form: Form, entry_point: int) -> int:
    words, frame = call.arguments, innermost_frame(shared)
    key = mixed(mixed(mixed(step_counter(shared), shared.epoch), entry_point), call.context)
    while frame:
        key = mixed(key, word_at(frame + shared.instruction_offset))
        frame = word_at(frame + shared.caller_offset)

    if form.kind != layouts.FLAT and shared.checks:
        key = mixed(key, stream_of_launch(call, form))
    if form.kind == layouts.LAUNCH:
        key = mixed(mixed(key, call.symbol), word_at(words))
    elif form.kind == layouts.CONFIGURED_LAUNCH:  # configuration, function, parameters
        configuration = word_at(words)  # seven 32-bit sizes, stream, attributes, their number
        key = mixed(mixed(key, call.symbol), word_at(words + WORD))
        at = word_at(configuration + 5 * WORD)
        left = int_at(configuration + 6 * WORD) if at else 0
        while left:
            is_on = int_at(at) == _PROGRAMMATIC_SERIALIZATION and int_at(at + WORD) != 0
            key = mixed(key, 2 * int_at(at) + is_on)
            at, left = at + _ATTRIBUTE_BYTES, left - 1
    else:
        key = mixed(key, form.uses_events * shared.event_epoch)
        offset = 0
        while offset < form.size:
            mask = word_at(form.masks + offset)
            if mask:
                value = word_at(words + offset) & mask
                key = mixed(key, value)
                known = _range_of(shared, value)
                if known:
                    key = mixed(key, _range_at(known).allocation)
            offset += WORD
    return int(key)


@compiled
def keys_of_launch(
    shared: Shared, call: Call, form: Form, template: Template, payload: int
) -> tuple[int, int, int]:
    """Its key with its own pointers and with any into device memory, and how many it has.

    A `payload` gets their allocations and then the parameters. The count is -2 if it has no key.
    """
    is_configured = form.kind == layouts.CONFIGURED_LAUNCH
    pieces = word_at(call.arguments + (2 if is_configured else 6) * WORD)
    if not pieces and template.parameter_bytes:
        return 0, 0, -2
    key, addresses, count, position = template.head, 0, 0, 0
    if not template.grid_may_differ:
        grid = word_at(call.arguments) if is_configured else call.arguments + WORD
        key = mixed(mixed(mixed(key, word_at(grid)), word_at(grid + 8)), word_at(grid + 16))
    sizes = template.parameters
    while word_at(sizes):
        piece, offset = word_at(pieces), 0
        size, is_kept = abs(word_at(sizes)), word_at(sizes) > 0
        while offset + WORD <= size and template.pointers >= 0:
            value = word_at(piece + offset)
            known = _range_of(shared, value)
            if known:
                found = _range_at(known)
                if payload and count < template.pointers:
                    store_word(payload + count * WORD, found.allocation)
                address = mixed(mixed(count, value), found.allocation)
                addresses, count = mixed(addresses, address), count + 1
                key = mixed(key, -1 - position - offset)
                if not found.is_device:
                    key = mixed(key, address)
            elif is_kept or _LEAST_ADDRESS <= value < _ADDRESS_LIMIT:  # perhaps a new allocation
                key = mixed(mixed(key, position + offset), value)
            offset += WORD
        while is_kept and offset < size:
            key, offset = mixed(key, byte_at(piece + offset)), offset + 1
        if payload:
            _copy(payload + max(template.pointers, 0) * WORD + position, piece, size)
        pieces, sizes, position = pieces + WORD, sizes + WORD, position + size
    return mixed(mixed(key, 1), addresses), mixed(key, 2), min(template.pointers, 0) + count
