"""Runs Numba's own front end and type inference on a kernel, and on its device functions."""

import functools
import inspect
from collections.abc import Hashable
from typing import Any, NamedTuple

from numba.core import compiler, errors, typed_passes, types, untyped_passes
from numba.core.compiler_machinery import FunctionPass, PassManager, register_pass
from numba.core.registry import cpu_target
from numba.core.typing import signature
from numba.extending import models, register_model

from sync_widgets.sources.virtual.engine.abi import Place
from sync_widgets.sources.virtual.engine.frontend.fingerprint import (
    declared_signatures,
    fingerprint,
    python_function,
)
from sync_widgets.sources.virtual.engine.frontend.flow import Flow
from sync_widgets.sources.virtual.engine.frontend.kernel_types import KernelCallable
from sync_widgets.sources.virtual.engine.frontend.names import resolve_names
from sync_widgets.sources.virtual.engine.frontend.refusals import shortened
from sync_widgets.sources.virtual.unsupported import needs_a_gpu


class TypedFunction(NamedTuple):
    name: str
    is_users: bool  # otherwise, messages name the line that calls it
    func_ir: Any
    argument_types: tuple[Any, ...]
    return_type: Any
    typemap: dict[str, Any]
    calltypes: dict[Any, Any]
    flow: Flow


def compiler_flags() -> Any:
    flags = compiler.Flags()
    flags.nrt = False
    flags.error_model = "numpy"  # a GPU divides by zero without complaint
    return flags


def infer_types(
    function: Any, argument_types: tuple[Any, ...], result: Any = None
) -> TypedFunction:
    code, contexts = function.__code__, (cpu_target.typing_context, cpu_target.target_context)
    try:
        pipeline = _Pipeline(*contexts, None, argument_types, result, compiler_flags(), {})
        state = pipeline.compile_extra(function)
    except (errors.NumbaError, errors.UnsupportedBytecodeError) as error:
        place = Place(code.co_filename, code.co_firstlineno)
        raise shortened(error, function.__name__, place) from None
    is_users = not (function.__module__ or "").startswith(("numba.", "sync_widgets."))
    typing = state.return_type, state.typemap, state.calltypes
    flow = Flow(state.func_ir.blocks)
    return TypedFunction(function.__name__, is_users, state.func_ir, argument_types, *typing, flow)


class DeviceFunction(KernelCallable):
    """Typed for each call's arguments, as in Numba, and inlined as code is generated."""

    def __init__(self, function: Any, declared: tuple[Any, ...], key: Hashable) -> None:
        self.function, self._declared, self._key = function, declared, key
        self._versions: dict[tuple[Any, ...], TypedFunction] = {}
        self._is_being_typed = False
        super().__init__(f"device function {function.__name__}")

    @property
    def key(self) -> Hashable:
        return self.function, self._declared, self._key

    def bind(self, args: Any, kws: Any, default: Any, pack: Any) -> list[Any]:
        """One item for each parameter. `default` and `pack` make those that no argument gives."""
        parameters = inspect.signature(self.function)
        try:
            given = parameters.bind(*args, **dict(kws)).arguments
        except TypeError as error:
            raise errors.TypingError(f"`{self.function.__name__}`: {error}") from None
        return [
            pack(given.get(name, ()))
            if parameter.kind is parameter.VAR_POSITIONAL
            else given[name]
            if name in given
            else default(parameter.default)
            for name, parameter in parameters.parameters.items()
        ]

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        bound = self.bind(args, kws, context.resolve_value_type_prefer_literal, types.Tuple)
        return signature(self.typed(tuple(bound)).return_type, *args, *dict(kws).values())

    def typed(self, given: tuple[Any, ...]) -> TypedFunction:
        result = None
        if self._declared:
            context, name = cpu_target.typing_context, self.function.__name__
            best = context.resolve_overload(name, self._declared, given, {})
            if best is None:
                raise errors.TypingError(f"`{name}` is declared for other types than {given}")
            given, result = best.args, best.return_type
        if given not in self._versions:
            if self._is_being_typed:
                raise needs_a_gpu(f"The recursive device function `{self.function.__name__}`")
            self._is_being_typed = True
            try:
                self._versions[given] = infer_types(self.function, given, result)
            finally:
                self._is_being_typed = False
        return self._versions[given]


register_model(DeviceFunction)(models.OpaqueModel)


def device_function(value: Any) -> DeviceFunction:
    """`value` has a `py_func`, or is one of our own routines."""
    function = python_function(value) or value
    return _remembered(function, declared_signatures(value), fingerprint(function))


_remembered = functools.lru_cache(maxsize=256)(DeviceFunction)


@register_pass(mutates_CFG=False, analysis_only=False)
class _ResolveNames(FunctionPass):  # type: ignore[misc]
    _name = "sync_widgets_resolve_names"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        if state.func_ir.func_id.is_generator:
            raise errors.TypingError("A kernel or a device function cannot yield.")
        resolve_names(state.func_ir, device_function)
        return True


@register_pass(mutates_CFG=False, analysis_only=True)
class _KeepState(FunctionPass):  # type: ignore[misc]
    _name = "sync_widgets_keep_state"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        state.cr = state
        return False


class _Pipeline(compiler.CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        manager = PassManager("kernel")
        for step, _ in compiler.DefaultPassBuilder.define_untyped_pipeline(self.state).passes:
            if step is not untyped_passes.WithLifting:
                manager.add_pass(step)
            # Both steps bring in names: from closures that were inlined, or made functions.
            if step in (
                untyped_passes.InlineClosureLikes,
                untyped_passes.MakeFunctionToJitFunction,
            ):
                manager.add_pass(_ResolveNames)
        manager.add_pass(typed_passes.NopythonTypeInference)
        manager.add_pass(typed_passes.PreLowerStripPhis)
        manager.add_pass(_KeepState)
        manager.finalize()
        return [manager]
