"""Runs a file the way `python script.py args` does.

runpy.run_path cannot: it gives sys.argv[0] and __file__ one value, and takes the module out of
sys.modules while the script's threads and exit handlers may still need it.
"""

import builtins
import importlib.machinery
import sys
import threading
from pathlib import Path
from types import ModuleType

from sync_widgets.common.errors import SyncWidgetsError
from sync_widgets.common.formatting import printable

_INTERRUPTED = 130
_PACKAGE = Path(__file__).parents[1]


class Script:
    def __init__(self, name: str) -> None:
        self._name = name
        # Its lines are looked up later, when it may have changed directory.
        self.path = Path(name).absolute()
        try:
            self._source = self.path.read_bytes()
        except OSError as error:
            raise SyncWidgetsError(printable(f"Cannot read {name}: {error.strerror}.")) from error

    def run(self, arguments: list[str]) -> int:
        """Returns the exit status once its threads have ended. The process stays the script's."""
        filename = str(self.path)
        module = sys.modules["__main__"] = ModuleType("__main__")
        loader = importlib.machinery.SourceFileLoader("__main__", filename)
        vars(module).update(
            __file__=filename, __cached__=None, __loader__=loader, __builtins__=builtins
        )
        sys.argv = [self._name, *arguments]
        if not sys.flags.safe_path:
            sys.path[0] = str(self.path.resolve().parent)
        status = 0
        try:
            exec(compile(self._source, filename, "exec", dont_inherit=True), vars(module))
        except SystemExit as request:
            status = _requested_status(request.code)
        except BaseException as error:
            _drop_our_frames(error)
            sys.excepthook(type(error), error, error.__traceback__)
            status = _INTERRUPTED if isinstance(error, KeyboardInterrupt) else 1
        # Joining the threads one by one would hang on the idle workers of an open thread pool.
        threading._shutdown()  # type: ignore[attr-defined]
        return status


def _requested_status(code: object) -> int:
    if code is None or isinstance(code, int):
        return code or 0
    print(code, file=sys.stderr)
    return 1


def _drop_our_frames(error: BaseException) -> None:
    entry = error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
    # Ctrl-C is raised by the capture's signal handler, on top of the line that it interrupted.
    while entry and isinstance(error, KeyboardInterrupt):
        inner = entry.tb_next
        if inner and Path(inner.tb_frame.f_code.co_filename).is_relative_to(_PACKAGE):
            entry.tb_next = None
        entry = entry.tb_next
