"""The bytes that one launch of a kernel uses."""

import functools
import struct
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sync_widgets.capturing.accesses.statement import Statement
from sync_widgets.capturing.memory.views import region_of
from sync_widgets.capturing.ptx.dataflow import Slot
from sync_widgets.capturing.ptx.footprints import KernelAnalysis
from sync_widgets.capturing.ptx.parsing import parse_kernel
from sync_widgets.capturing.raw_log import RawArgument, RawKernel
from sync_widgets.trace.records import Mode
from sync_widgets.trace.regions import Region

_NO_CODE = "it comes from a compiled library, whose code cannot be read"


class Use(NamedTuple):
    mode: Mode
    region: Region
    certain: bool
    pointer: int  # any address in the same allocation


class Launch(NamedTuple):
    parameters: list[bytes]
    pointers: dict[Slot, int]
    allocated: dict[int, Region]  # by pointer
    grid: Sequence[int]
    block: Sequence[int]
    statement: Statement


def kernel_uses(kernel: RawKernel, launch: Launch) -> tuple[list[Use], str | None]:
    """With the reason, if there is one, why the kernel may use more."""
    signature = kernel.get("signature")
    if signature and "ptx" not in signature:
        # CUB may be given an iterator in place of a pointer.
        bare = [(a["position"], 0) for a in signature["arguments"] if a["layout"] == "pointer"]
        if all(slot in launch.pointers for slot in bare):
            return list(_declared(signature["arguments"], launch)), None
    elif signature and (analysis := _analysis(signature["ptx"], kernel["symbol"])):
        return _from_code(analysis, signature["arguments"], launch)
    return list(_guessed(launch.statement)), _NO_CODE


def telling_parameters(kernel: RawKernel) -> list[int]:
    """The positions of those that `kernel_uses` reads, apart from finding pointers in them."""
    signature, positions = kernel.get("signature"), set[int]()
    if signature is None:
        return []
    for argument in signature["arguments"]:
        at = argument["position"]
        is_spread = argument["layout"] == "numba"
        positions.update(range(at - 1, at + 1 + 2 * argument["rank"]) if is_spread else [at])
    if "ptx" in signature and (analysis := _analysis(signature["ptx"], kernel["symbol"])):
        positions |= analysis.deciding_parameters()
    return sorted(positions)


@functools.lru_cache(maxsize=256)
def _analysis(ptx: str, symbol: str) -> KernelAnalysis | None:
    kernel = parse_kernel(ptx, symbol)
    return kernel and KernelAnalysis(kernel)


def _declared(arguments: list[RawArgument], launch: Launch) -> Iterator[Use]:
    for argument in arguments:
        if pointer := launch.pointers.get((argument["position"], 0)):
            if region := _extent(argument, pointer, launch):
                yield Use(argument["mode"], region, argument["whole"], pointer)
            else:
                yield Use(argument["mode"], Region(pointer, 1), True, pointer)
                yield Use("keep", _rest_of_allocation(pointer, launch), False, pointer)


def _from_code(
    analysis: KernelAnalysis, arguments: list[RawArgument], launch: Launch
) -> tuple[list[Use], str | None]:
    arrays = {(argument["position"], 0): argument for argument in arguments}
    # An empty array has no pointer, and the code that would follow it never runs.
    slots = arrays.keys() | launch.pointers.keys()
    found = analysis.footprint(launch.parameters, slots, launch.grid, launch.block)
    uses, blind_spot = [], found.blind_spot
    for (slot, mode), offsets in found.uses.items():
        if not (pointer := launch.pointers.get(slot)):
            continue
        proved = [region._replace(address=pointer + region.address) for region in offsets]
        proved = [region for region in proved if launch.allocated[pointer].covers(region)]
        uses += [Use(mode, region, True, pointer) for region in proved]
        extent = _extent(arrays.get(slot), pointer, launch)
        if extent is None:
            uses.append(Use("keep", _rest_of_allocation(pointer, launch), False, pointer))
            if not proved:
                uses.append(Use(mode, Region(pointer, 1), False, pointer))
                blind_spot = "the size of an array that it gets as a bare pointer is unknown"
        elif not any(region.covers(extent) for region in proved):
            uses.append(Use(mode, extent, False, pointer))
    return uses, blind_spot


def _guessed(statement: Statement) -> Iterator[Use]:
    """A library call writes its result. What it does with its arguments stays open."""
    for array in statement.arrays:
        if array.exact:
            yield Use("write" if array.is_output else "unknown", array.region, False, array.pointer)
    for block in statement.fresh:
        yield Use("write", block, False, block.address)


def _extent(argument: RawArgument | None, pointer: int, launch: Launch) -> Region | None:
    if argument is None or argument["layout"] == "pointer":
        return launch.statement.array_at(pointer)
    at = argument["position"]
    if argument["layout"] == "numba":
        item_size = int.from_bytes(launch.parameters[at - 1], "little")
        packed = b"".join(launch.parameters[at + 1 : at + 1 + 2 * argument["rank"]])
    else:  # one structure: pointer, size, shape, strides
        item_size, packed = argument["item_size"], launch.parameters[at][16:]
    rank = len(packed) // 16
    numbers = struct.unpack_from(f"<{2 * rank}q", packed)
    return region_of((pointer, item_size, numbers[:rank], numbers[rank:]))


def _rest_of_allocation(pointer: int, launch: Launch) -> Region:
    """Up to the end of the variable that holds the pointer, if one does."""
    around = [array.region for array in launch.statement.arrays] + list(launch.statement.fresh)
    ends = [region.end for region in around if region.address <= pointer < region.end]
    return Region(pointer, max(ends, default=launch.allocated[pointer].end) - pointer)
