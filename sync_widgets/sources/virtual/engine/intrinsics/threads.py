"""A thread's position, its sleep, and the collectives at which it waits for others."""

import functools
from typing import Any

from numba.core import cgutils, types
from numba.core.errors import TypingError

from sync_widgets.sources.virtual.engine import costs
from sync_widgets.sources.virtual.engine.abi import Field, Site, State
from sync_widgets.sources.virtual.engine.codegen.operands import register
from sync_widgets.sources.virtual.engine.codegen.scope import Scope
from sync_widgets.sources.virtual.engine.codegen.values import (
    INT,
    WORD,
    Operand,
    from_words,
    smaller,
    to_words,
    word,
)
from sync_widgets.sources.virtual.engine.frontend.kernel_types import (
    GRID_GROUP,
    REGISTERS,
    Namespace,
)
from sync_widgets.sources.virtual.engine.intrinsics.registry import (
    are_integers,
    are_real,
    intrinsic,
)

_WHOLE_WARP = 0xFFFF_FFFF
_SHUFFLED = (types.int32, types.int64, types.float32, types.float64)


def _position_type(ndim: Any) -> Any:
    count = getattr(ndim, "literal_value", None)
    if count not in (1, 2, 3):
        raise TypingError("`cuda.grid` and `cuda.gridsize` take a constant: 1, 2 or 3.")
    return types.int64 if count == 1 else types.UniTuple(types.int64, count)


def _position(first: str, offset: str | None, scope: Scope, result: Any, ndim: Operand) -> Any:
    b, values = scope.builder, []
    for axis in range(ndim.type.literal_value):
        blocks, size = (b.zext(register(scope, name, axis), WORD) for name in (first, "blockDim"))
        value = b.mul(blocks, size, flags=["nsw", "nuw"])
        if offset:
            value = b.add(value, b.zext(register(scope, offset, axis), WORD), flags=["nsw", "nuw"])
        values.append(value)
    return values[0] if result == types.int64 else cgutils.pack_array(b, values)


intrinsic("cuda.grid", _position_type)(functools.partial(_position, "blockIdx", "threadIdx"))
intrinsic("cuda.gridsize", _position_type)(functools.partial(_position, "gridDim", None))


@intrinsic("cuda.lanemask_lt", lambda: types.uint32)
def _lanemask_lt(scope: Scope, result: Any) -> Any:
    return scope.builder.sub(scope.builder.shl(INT(1), register(scope, "laneid")), INT(1))


@intrinsic("cuda.nanosleep", lambda ns: types.none if are_real(ns) else None)
def _nanosleep(scope: Scope, result: Any, ns: Operand) -> None:
    b = scope.builder
    asked = smaller(b, b.zext(scope.cast(ns, types.uint32), WORD), word(costs.LONGEST_SLEEP_NS))
    scope.program.loop.clock.add(b.udiv(b.mul(asked, word(costs.SLEEP_PER_MILLE)), word(1000)))
    scope.suspend(State.SLEEPING, "sleep")


def _fence(scope: Scope, result: Any) -> None:
    """Every store is visible at once here, so only the race check needs to know."""
    if scope.program.is_checked:
        scope.program.log(Site("fence", scope.place), [])


for _name in ("threadfence", "threadfence_block", "threadfence_system"):
    intrinsic(f"cuda.{_name}", lambda: types.none)(_fence)


def _collective(scope: Scope, state: State, name: str, result: Any, **fields: Any) -> Any:
    """Posts the thread's operands and suspends it. `runtime.collectives` computes the result."""
    b, loop = scope.builder, scope.program.loop
    for field, value in fields.items():
        b.store(word(value), loop.field(Field[field.upper()]))
    scope.program.charge(costs.COLLECTIVE)
    scope.suspend(state, name)
    loop.has_stored.set(1)  # a loop around a barrier is no spin-wait: other threads do its work
    if result == types.none:
        return None
    words = (b.load(loop.field(each)) for each in (Field.VALUE, Field.LANE))
    return from_words(b, scope.llvm_type(result), words)


def _truth(scope: Scope, predicate: Operand) -> Any:
    return scope.builder.zext(scope.cast(predicate, types.boolean), WORD)


def _mask(scope: Scope, mask: Operand | None) -> Any:
    return scope.builder.zext(scope.cast(mask, types.uint32), WORD) if mask else _WHOLE_WARP


def _block_sync(name: str, scope: Scope, result: Any, predicate: Operand | None = None) -> Any:
    fields = {"value": _truth(scope, predicate)} if predicate else {}
    return _collective(scope, State.AT_BLOCK_SYNC, name, result, **fields)


def _warp_sync(
    name: str,
    scope: Scope,
    result: Any,
    mask: Operand | None = None,
    value: Operand | None = None,
    lane: Operand | None = None,
) -> Any:
    fields = {"mask": _mask(scope, mask)}
    if value:
        is_vote = not name.startswith(("shfl", "match"))
        [fields["value"]] = (
            [_truth(scope, value)] if is_vote else to_words(scope.builder, value.value)
        )
    if lane:
        fields["lane"] = scope.cast(lane, types.int64)
    return _collective(scope, State.AT_WARP_SYNC, name, result, **fields)


def _shuffle_type(mask: Any, value: Any, lane: Any) -> Any:
    value = types.unliteral(value)
    return value if are_integers(mask, lane) and value in _SHUFFLED else None


def _vote_type(result: Any) -> Any:
    return lambda mask, predicate: result if are_integers(mask, predicate) else None


def _match_type(result: Any) -> Any:
    return lambda mask, value: result if are_integers(mask) and are_real(value) else None


intrinsic("cuda.syncthreads", lambda: types.none)(functools.partial(_block_sync, "syncthreads"))
for _name in ("syncthreads_count", "syncthreads_and", "syncthreads_or"):
    intrinsic(f"cuda.{_name}", lambda predicate: types.int32 if are_integers(predicate) else None)(
        functools.partial(_block_sync, _name)
    )

_WARP_TYPERS = {
    "syncwarp": lambda mask=types.int32: types.none if are_integers(mask) else None,
    "activemask": lambda: types.uint32,
    "shfl_sync": lambda mask, value, src_lane: _shuffle_type(mask, value, src_lane),
    "shfl_up_sync": lambda mask, value, delta: _shuffle_type(mask, value, delta),
    "shfl_down_sync": lambda mask, value, delta: _shuffle_type(mask, value, delta),
    "shfl_xor_sync": lambda mask, value, lane_mask: _shuffle_type(mask, value, lane_mask),
    "all_sync": _vote_type(types.boolean),
    "any_sync": _vote_type(types.boolean),
    "eq_sync": _vote_type(types.boolean),
    "ballot_sync": _vote_type(types.int32),
    "match_any_sync": _match_type(types.int32),
    "match_all_sync": _match_type(types.Tuple([types.int32, types.boolean])),
}
for _name, _typer in _WARP_TYPERS.items():
    intrinsic(f"cuda.{_name}", _typer)(functools.partial(_warp_sync, _name))


@intrinsic("cuda.cg.this_grid", lambda: Namespace(GRID_GROUP))
def _this_grid(scope: Scope, result: Any) -> Operand:
    return Operand(scope.context.get_dummy_value(), result, is_uniform=True)


@intrinsic(f"{GRID_GROUP}.sync", lambda: types.int32)
def _grid_sync(scope: Scope, result: Any) -> Any:
    return _collective(scope, State.AT_GRID_SYNC, "grid_sync", result, value=0)


@intrinsic("builtins.print", lambda *values: types.none)
def _print(scope: Scope, result: Any, *values: Operand) -> None:
    """Logs the numbers. The site's detail has each one's format, as a card's printf has it."""
    words: list[Any] = []

    def layout(operand: Operand) -> str:
        kind = operand.type
        if isinstance(kind, types.StringLiteral):
            return str(kind.literal_value).replace("{", "{{").replace("}", "}}")
        if isinstance(kind, Namespace) and kind.name in REGISTERS:
            axes = [register(scope, kind.name.removeprefix("cuda."), axis) for axis in range(3)]
            return layout(scope.pack([Operand(each, types.int32) for each in axes]))
        if isinstance(kind, types.BaseTuple):
            return f"({', '.join(map(layout, scope.unpack(operand)))}{',' * (len(kind) == 1)})"
        if not are_real(kind):
            raise scope.refuse(f"A kernel cannot print {kind}.")
        wide = types.float64 if isinstance(kind, types.Float) else types.int64
        words.extend(to_words(scope.builder, scope.cast(operand, wide)))
        if isinstance(kind, types.Integer):
            return f"{{{'signed' if kind.signed else 'unsigned'}[{len(words) - 1}]}}"
        return (
            f"{{real[{len(words) - 1}]:f}}"
            if wide is types.float64
            else f"{{truth[{len(words) - 1}]}}"
        )

    text = " ".join(map(layout, values))
    scope.program.log(Site("print", scope.place, detail=text), words)
