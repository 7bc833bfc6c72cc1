"""The short errors for kernels that do not compile."""

import re
from typing import Any

from numba.core.errors import TypingError

from sync_widgets.common.errors import SimulatorError
from sync_widgets.common.formatting import without_colours
from sync_widgets.sources.virtual.engine.abi import Place

_OUR_OWN = re.compile(r"^Cannot compile `.*\n.*", re.MULTILINE)
_CALL = re.compile(r"No implementation of function .*? found for signature:\s*>>> (.*)")
_LITERAL = re.compile(r"Literal\[(\w+)\]\([^()]*\)")
_PREAMBLE = re.compile(r"Failed in \w+ mode pipeline|Internal error at|- Resolution failure")


class KernelCompileError(SimulatorError, TypingError):  # type: ignore[misc]
    """A kernel that a real card's compiler would refuse too."""

    def __init__(self, message: str) -> None:
        TypingError.__init__(self, message, highlighting=False)


def refusal(function: str, place: Place, reason: str) -> KernelCompileError:
    return KernelCompileError(f"Cannot compile `{function}`, at {place.quoted()}\n{reason}")


def shortened(error: Any, function: str, place: Place) -> KernelCompileError:
    """Numba's error without its tour of the compiler."""
    text = without_colours(str(error))
    if in_a_device_function := _OUR_OWN.search(text):
        return KernelCompileError(in_a_device_function[0])
    if "getitem(device function" in text:
        reason = "A Numba kernel cannot launch another kernel, not even on a GPU."
    elif call := _CALL.search(text):
        reason = f"These types do not fit: {call[1]}"
    else:
        lines = (line.strip() for line in text.splitlines())
        reason = next((line for line in lines if line and not _PREAMBLE.match(line)), repr(error))
    if reason.startswith("Untyped global name") and "<class 'function'>" in reason:
        reason += ". To call a function from a kernel, mark it `@cuda.jit(device=True)`."
    location = getattr(error, "loc", None)
    if location and location.line and location.filename == place.file:
        place = place._replace(line=location.line)
    return refusal(function, place, _LITERAL.sub(r"\1", reason))
