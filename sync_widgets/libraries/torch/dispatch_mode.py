"""A TorchDispatchMode that shows every operator to the capture, and changes none.

Modes belong to a thread. The autograd engine copies the caller's to the threads that it uses.
"""

import os
import sys
import threading
from collections.abc import Callable, Sequence
from types import FrameType
from typing import Any

import torch
from torch._C._dynamo import eval_frame
from torch.utils._python_dispatch import TorchDispatchMode

from sync_widgets.libraries.user_code import top_package

# Takes the operator, its arguments and keywords, and the id of the thread that it runs for.
Handler = Callable[[Any, Sequence[Any], dict[str, Any], int], Any]

_handler: Handler | None = None
_this_thread = threading.local()


class _Mode(TorchDispatchMode):  # type: ignore[misc]  # PyTorch is not checked
    supports_higher_order_operators = True

    def __init__(self) -> None:
        super().__init__()
        self.thread = threading.get_native_id()

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        return True  # or torch.compile would run everything eagerly

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # its way of doing so imports the compiler, which takes seconds

    def __torch_dispatch__(
        self, operator: Any, _types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        if handler := _handler:
            return handler(operator, args, kwargs or {}, self.thread)
        if vars(_this_thread).get("mode") is self and sys.getprofile() is None:
            sys.setprofile(_leave_after_the_operator)
        return operator(*args, **(kwargs or {}))


eval_frame.set_code_exec_strategy(
    _Mode.__torch_dispatch__.__code__,
    eval_frame._FrameExecStrategy(eval_frame._FrameAction.SKIP, eval_frame._FrameAction.SKIP),
)


def watch_this_thread(handler: Handler) -> None:
    global _handler
    _handler = handler
    # Python's name for a thread that it did not start, such as the autograd engine's.
    is_foreign = threading.current_thread().name.startswith("Dummy-")
    if not is_foreign and "mode" not in vars(_this_thread):
        _this_thread.mode = _Mode()
        torch._C._push_on_torch_dispatch_stack(_this_thread.mode)


def stop_watching() -> None:
    """Other threads leave their modes at their next operator."""
    _go_quiet()
    _leave()


def _go_quiet() -> None:
    global _handler
    _handler = None


if hasattr(os, "register_at_fork"):  # Windows has no fork
    os.register_at_fork(after_in_child=_go_quiet)  # a DataLoader's workers


def _leave() -> bool:
    """False while an operator runs, since PyTorch takes the mode off the stack meanwhile."""
    if (own := vars(_this_thread).get("mode")) is None:
        return True
    depth = torch._C._len_torch_dispatch_stack()
    stack = [torch._C._get_dispatch_stack_at(level) for level in range(depth)]
    if own not in stack:
        return False
    above = [torch._C._pop_torch_dispatch_stack(None) for _ in stack[stack.index(own) :]]
    for mode in reversed(above[:-1]):
        torch._C._push_on_torch_dispatch_stack(mode)
    del _this_thread.mode
    return True


def _leave_after_the_operator(frame: FrameType, _event: str, _argument: Any) -> None:
    in_torch = top_package(frame.f_globals.get("__name__")) == "torch"
    if _handler or (not in_torch and _leave()):
        sys.setprofile(None)
