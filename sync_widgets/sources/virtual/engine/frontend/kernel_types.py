"""Numba types for the CUDA names. They are ours alone, so no other compilation meets them."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

from numba.core import types
from numba.core.errors import TypingError
from numba.core.typing import signature
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import models, register_model, typeof_impl

from sync_widgets.sources.virtual.unsupported import not_simulated

REGISTERS = ("cuda.threadIdx", "cuda.blockIdx", "cuda.blockDim", "cuda.gridDim")
SCALAR_REGISTERS = ("cuda.laneid", "cuda.warpsize")
GRID_GROUP = "cuda.cg.GridGroup"


class Intrinsic(NamedTuple):
    typer: Callable[..., Any]  # from the arguments' types to the result's, or None if they misfit
    emit: Callable[..., Any]  # from the lowering, the result's type and the operands, to a value
    is_pure: bool  # its result depends on its arguments alone, and it has no effect


INTRINSICS: dict[str, Intrinsic] = {}  # by dotted name, such as "cuda.atomic.add"
ROUTINES: dict[str, Any] = {}  # names that we serve with a device function


class Known(NamedTuple):
    """Stands in the IR for a CUDA name or a device function."""

    type: Any


class KernelCallable(types.Callable, types.Dummy):  # type: ignore[misc]
    def get_call_signatures(self) -> tuple[list[Any], bool]:
        return [], True

    def get_impl_key(self, sig: Any) -> Any:
        return self


class IntrinsicType(KernelCallable):
    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        if self.name not in INTRINSICS:
            raise not_simulated(self.name)
        typer, kws = INTRINSICS[self.name].typer, dict(kws)
        try:
            inspect.signature(typer).bind(*args, **kws)
        except TypeError as error:
            raise TypingError(f"`{self.name}`: {error}") from None
        if (result := typer(*args, **kws)) is None:
            given = ", ".join(str(types.unliteral(each)) for each in (*args, *kws.values()))
            raise TypingError(f"`{self.name.removeprefix('builtins.')}` cannot take ({given})")
        return signature(result, *args, *kws.values())


class Namespace(types.Dummy):  # type: ignore[misc]
    """Such as `cuda`, `cuda.threadIdx` or a grid group."""


@infer_getattr
class _NamespaceAttributes(AttributeTemplate):  # type: ignore[misc]
    key = Namespace

    def generic_resolve(self, namespace: Namespace, attribute: str) -> Any:
        name = f"{namespace.name}.{attribute}"
        if name in SCALAR_REGISTERS or (namespace.name in REGISTERS and attribute in tuple("xyz")):
            return types.int32
        if name in REGISTERS:
            return Namespace(name)
        return IntrinsicType(name) if name in INTRINSICS else None


register_model(IntrinsicType)(models.OpaqueModel)
register_model(Namespace)(models.OpaqueModel)
typeof_impl.register(Known)(lambda known, _: known.type)


def holds_memory(numba_type: Any) -> bool:
    """Whether a value of this type points into an array."""
    if isinstance(numba_type, types.Array | types.Record):
        return True
    if isinstance(numba_type, types.BaseTuple):
        return any(map(holds_memory, numba_type))
    if isinstance(numba_type, types.ZipType):
        return any(map(holds_memory, numba_type.source_types))
    parts = ("array_type", "source_type", "container", "first_type", "this", "type")
    inner = (vars(numba_type).get(part) for part in parts)
    return any(holds_memory(each) for each in inner if isinstance(each, types.Type))
