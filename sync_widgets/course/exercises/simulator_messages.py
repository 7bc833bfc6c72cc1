"""The job and reply that pass between the notebook and the simulator's subprocess."""

import operator
import sys
from collections.abc import Callable, Mapping, Sequence
from types import CodeType, ModuleType
from typing import Any, NamedTuple

from sync_widgets.api.processes.pickling import PICKLING_ERRORS, JobPickler
from sync_widgets.common.errors import SimulatorError
from sync_widgets.sources.rawlog.log import RawLog
from sync_widgets.sources.virtual.kernel_checker import KernelFault
from sync_widgets.trace.regions import Region

SECONDS_ALLOWED = 20


class Job(NamedTuple):
    function: Callable[..., Any]
    inputs: Callable[..., Any]
    cases: Sequence[Mapping[str, Any]]
    code: CodeType  # what the learner wrote, inside any decorator or partial
    watches_threads: bool


class Attempt(NamedTuple):
    log: RawLog
    result: Any  # with NumPy arrays in place of device arrays
    on_host: list[Region]  # the parts of the result that were in host memory
    kernel_faults: list[KernelFault]


class Reply(NamedTuple):
    attempts: list[Attempt]
    error: BaseException | None = None
    place: tuple[str, int] | None = None  # the user's innermost line
    traceback: str = ""


def packed(job: Job) -> bytes:
    try:
        return _SimulatorPickler().packed(job)
    except PICKLING_ERRORS as error:
        raise SimulatorError(
            f"`{job.code.co_name}` uses an object made outside it that cannot be sent to the "
            f"simulator ({error}). Create that object inside the function."
        ) from None


class _SimulatorPickler(JobPickler):
    """Pickles Numba's objects by name, so that they unpickle as the virtual GPU's stand-ins."""

    def __init__(self) -> None:
        super().__init__()
        self._names = {
            id(value): (module, name)
            for module in ("numba.cuda", "numba")
            for name, value in getattr(sys.modules.get(module), "__dict__", {}).items()
            if callable(value) and not name.startswith("_")
        }

    def reducer_override(self, value: Any) -> Any:
        cls = type(value)
        if id(value) in self._names:
            return _member, self._names[id(value)]
        if cls.__module__.startswith("numba.cuda") and hasattr(value, "py_func"):
            return _kernel, (value.py_func,)
        if cls.__name__ == "_LaunchConfiguration":  # with no GPU, it can hold no stream
            shape = (value.griddim, value.blockdim, 0, value.sharedmem)
            return operator.getitem, (value.dispatcher, shape)
        if cls.__module__.startswith("cupy"):
            raise TypeError(f"a {cls.__name__} belongs to the GPU")
        if cls is ModuleType and value.__name__ == "numba.cuda":
            return _member, ("numba", "cuda")
        return super().reducer_override(value)


def _member(module: str, name: str) -> Any:
    return getattr(sys.modules[module], name)


def _kernel(function: Callable[..., Any]) -> Any:
    return _member("numba.cuda", "jit")(function)
