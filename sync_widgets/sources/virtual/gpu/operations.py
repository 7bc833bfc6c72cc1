"""What can be queued in a stream: kernels, copies and memsets, each with its modelled cost."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from sync_widgets.sources.rawlog.accesses.kernels import Use
from sync_widgets.sources.rawlog.log import RawActivity
from sync_widgets.sources.virtual.gpu import card
from sync_widgets.sources.virtual.gpu.backlog import Repeatable
from sync_widgets.sources.virtual.gpu.memory import Array, address_of, bytes_of
from sync_widgets.sources.virtual.gpu.scheduler import Engine
from sync_widgets.sources.virtual.gpu.work import Stretch, Work
from sync_widgets.trace.array_layout import numpy_layout, region_of
from sync_widgets.trace.records import Memory

_CHUNK_BYTES = 4_000_000  # a copy lands in pieces, so that a race can see half of it
_BYTES_THAT_FILL = 4_000_000  # the card


class Operation(NamedTuple):
    """A graph runs it many times."""

    run: Callable[[list[Use] | None], Work]  # a kernel adds its accesses to the list, if given one
    engine: Engine
    arrays: Sequence[Array]
    activity: RawActivity | None
    args: dict[str, Any]  # for the log
    repeatable: Repeatable | None = None


def kernel(
    name: str,
    grid: Sequence[int],
    block: Sequence[int],
    arrays: Sequence[Array],
    run: Callable[[list[Use] | None], Work],
) -> Operation:
    activity = {"kind": "kernel", "symbol": name, "grid": grid, "block": block}
    return Operation(run, "multiprocessors", arrays, activity, {})


def streaming(size: int) -> Stretch:
    """The time that the multiprocessors take to read or write this many bytes."""
    ns = card.SHORTEST_WORK_NS + int(size / card.MEMORY_BYTES_PER_NS)
    return Stretch(ns, min(1.0, size / _BYTES_THAT_FILL))


def assignment(name: str, target: Array, source: Array) -> Operation:
    """A library's own kernel that does `target[...] = source`."""

    def run(uses: list[Use] | None) -> Work:
        yield streaming(target.nbytes + source.nbytes)
        target[...] = source
        if uses is not None:
            uses.append(Use("read", region_of(numpy_layout(source)), True, address_of(source)))
            uses.append(Use("write", region_of(numpy_layout(target)), True, address_of(target)))

    blocks = max(1, -(-target.size // card.LARGEST_BLOCK))
    return kernel(name, (blocks, 1, 1), (card.LARGEST_BLOCK, 1, 1), (target, source), run)


def direction_of(src: Memory, dst: Memory) -> str:
    return "TO".join("H" if end in ("pageable", "pinned") else "D" for end in (src, dst))


def copy(
    target: Array, source: Array, dst: Memory, src: Memory, staged: bool, is_fresh: bool
) -> Operation:
    """Both are contiguous, and of one size. A `staged` source is read at once."""
    direction, size = direction_of(src, dst), target.nbytes
    into, out_of = bytes_of(target), bytes_of(source).copy() if staged else bytes_of(source)
    rate = card.COPY_BYTES_PER_NS.get((direction, src if direction == "HTOD" else dst))
    rate = card.FRESH_PAGES_BYTES_PER_NS if is_fresh else rate

    def run(_: object) -> Work:
        if rate is None:
            yield from _device_copy((out_of, into))
            return
        yield Stretch(card.SHORTEST_WORK_NS, 1.0)
        for start in range(0, size, _CHUNK_BYTES):
            piece = slice(start, start + _CHUNK_BYTES)
            yield Stretch(int(into[piece].size / rate), 1.0)
            into[piece] = out_of[piece]

    engine: Engine = "multiprocessors" if not rate else "HTOD" if direction == "HTOD" else "DTOH"
    activity = {"kind": "copy", "bytes": size, "direction": direction, "src": src, "dst": dst}
    args = {"src": address_of(source), "dst": address_of(target), "bytes": size}
    repeatable = None if rate else Repeatable("copy", _device_copy)
    return Operation(run, engine, (source, target), activity, args, repeatable)


def _device_copy(arrays: Sequence[Array]) -> Work:
    source, target = map(bytes_of, arrays)
    yield streaming(2 * target.size)
    target[:] = source


def memset(target: Array, dst: Memory, byte: int) -> Operation:
    def run(_: object) -> Work:
        yield streaming(target.nbytes)
        bytes_of(target).fill(byte & 0xFF)

    activity = {"kind": "memset", "bytes": target.nbytes, "dst": dst}
    args = {"dst": address_of(target), "bytes": target.nbytes}
    return Operation(run, "multiprocessors", (target,), activity, args)


def host_function(function: Callable[[], object]) -> Operation:
    def run(_: object) -> Work:
        yield Stretch(card.DRIVER_CALL_NS)
        function()

    return Operation(run, "none", (), None, {})
