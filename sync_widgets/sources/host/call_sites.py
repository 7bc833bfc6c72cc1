"""Tells user frames from library frames, to attribute a CUDA call to a source line."""

import inspect
import linecache
from collections.abc import Iterator
from types import CodeType, FrameType

from sync_widgets.common.cells import cell_name
from sync_widgets.libraries.user_code import is_library, is_rewritten, top_package
from sync_widgets.sources.rawlog.log import RawSource


class CallSites:
    def __init__(self, owner: FrameType) -> None:
        # Whoever opens the capture is the user, even when their package is installed.
        package = top_package(owner.f_globals.get("__name__"))
        self._own_package = None if package in ("sync_widgets", "__main__") else package
        self._is_users: dict[str, bool] = {}
        self._rewritten: dict[int, tuple[bool, CodeType]] = {}  # the code keeps its id from reuse
        while owner.f_back and _is_context_manager(owner):
            owner = owner.f_back
        self._owner = (id(owner), owner.f_code)  # the frame itself would keep its variables alive

    def is_users(self, frame: FrameType) -> bool:
        filename = frame.f_code.co_filename
        is_users = self._is_users.get(filename)
        if is_users is None:
            module = frame.f_globals.get("__name__")
            is_users = not is_library(filename, module) or top_package(module) == self._own_package
            if not filename.startswith("<"):  # anyone's exec() is called "<string>"
                self._is_users[filename] = is_users
            elif is_users and module is None and filename not in linecache.cache and frame.f_back:
                return self.is_users(frame.f_back)  # a library's generated code, if one called it
        return is_users and not self.is_rewritten(frame.f_code)

    def is_rewritten(self, code: CodeType) -> bool:
        if (known := self._rewritten.get(id(code))) is None:
            known = self._rewritten[id(code)] = (is_rewritten(code), code)
        return known[0]

    def innermost(self, frame: FrameType | None) -> FrameType | None:
        while frame is not None and not self.is_users(frame):
            frame = frame.f_back
        return frame

    def user_frames(self, frame: FrameType | None) -> Iterator[FrameType]:
        """The user's frames on a stack, innermost first."""
        while frame := self.innermost(frame):
            yield frame
            frame = frame.f_back

    def callers(self, frame: FrameType) -> Iterator[FrameType]:
        """The user's frames outside this one, as far as the one that opened the capture."""
        owner, code = self._owner
        while not (id(frame) == owner and frame.f_code is code) and frame.f_back:
            frame = frame.f_back
            if self.is_users(frame):
                yield frame


def _is_context_manager(frame: FrameType) -> bool:
    """Such a frame is off the stack while the block of its `with` runs."""
    code = frame.f_code
    is_generator = bool(code.co_flags & inspect.CO_GENERATOR)
    return is_generator or code.co_name in ("__enter__", "enter_context")


def describe_line(filename: str, line: int) -> RawSource:
    text = linecache.getline(filename, line).strip()
    return RawSource(file=cell_name(filename) or filename, line=line, text=text)
