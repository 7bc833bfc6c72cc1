"""Runs a submission so that a cell that hangs, or kills its kernel, costs only its own marks.

nbgrader alone gives up on such a notebook, and all of the student's other answers score nothing.
"""

import os
from typing import Any

from nbclient.exceptions import CellTimeoutError, DeadKernelError
from nbformat import NotebookNode
from nbformat.v4 import new_output
from nbgrader.preprocessors import Execute
from nbgrader.utils import is_grade
from traitlets import Dict

from sync_widgets.course.exercises.feedback import IS_A_MARK

_WIDGET = "application/vnd.jupyter.widget-view+json"
_NO_MARK = "The mark is not this cell's value. The call of `mark` must be its last statement."


class RecoveringExecute(Execute):  # type: ignore[misc]  # nbgrader ships no types
    environment = Dict(help="Environment variables for the submissions' kernels.").tag(config=True)

    def preprocess(self, nb: NotebookNode, resources: Any = None, km: Any = None) -> Any:
        """After a fatal cell it starts again, in a new kernel and without that cell."""
        self.interrupt_on_timeout = False  # an answer may ignore it, or leave threads running
        self.shutdown_kernel = "immediate"
        self.store_widget_state = False
        self._fatal: dict[int, str] = {}
        while True:
            known = len(self._fatal)
            try:
                return super().preprocess(nb, resources, km)
            except (CellTimeoutError, DeadKernelError):
                if len(self._fatal) == known:  # the kernel did not even start
                    raise

    def setup_kernel(self, **kwargs: Any) -> Any:
        kwargs["env"] = {**kwargs.get("env", os.environ), **self.environment}
        return super().setup_kernel(**kwargs)

    def preprocess_cell(self, cell: NotebookNode, resources: Any, index: int) -> Any:
        if index in self._fatal:
            self._skip(cell, resources, index)
            return cell, resources
        try:
            super().preprocess_cell(cell, resources, index)
        except CellTimeoutError:
            self._give_up(index, f"It was still running after {self.timeout} s.")
            raise
        except DeadKernelError:
            self._give_up(index, "It made Python exit or crash.")
            raise
        if cell.cell_type == "code":
            cell.outputs = [each for each in cell.outputs if _shows_without_a_kernel(each)]
            if is_grade(cell) and any(IS_A_MARK in o.get("metadata", ()) for o in cell.outputs):
                _let_only_the_mark_count(cell.outputs)
        return cell, resources

    def on_cell_executed(self, **kwargs: Any) -> None:
        """The kernel outlives `exit()` by a moment, and the next cell would get the blame."""
        payload = kwargs["execute_reply"]["content"].get("payload", ())
        if any(each.get("source") == "ask_exit" for each in payload):
            raise DeadKernelError("The cell called exit()")
        super().on_cell_executed(**kwargs)

    def _give_up(self, index: int, reason: str) -> None:
        self.log.warning("Running the notebook again without cell %d. %s", index + 1, reason)
        self._fatal[index] = reason

    def _skip(self, cell: NotebookNode, resources: Any, index: int) -> None:
        """Runs `pass` in its place, so that later cells have the numbers that findings cite."""
        source, cell.source = cell.source, "pass"
        try:
            super().preprocess_cell(cell, resources, index)
        finally:
            cell.source = source
        message = f"{self._fatal[index]} The notebook was graded without this cell."
        cell.outputs = [_error("CellLeftOut", message)]


def _shows_without_a_kernel(output: NotebookNode) -> bool:
    """Also takes the widget out of an output that holds a picture of it."""
    data = output.get("data", {})
    return data.pop(_WIDGET, None) is None or bool(data.keys() - {"text/plain"})


def _let_only_the_mark_count(outputs: list[NotebookNode]) -> None:
    """nbgrader gives no points after output on stderr, and all of them if there is no value."""
    for output in outputs:
        if output.output_type == "stream":
            output.name = "stdout"
    if not any(output.output_type in ("execute_result", "error") for output in outputs):
        outputs.insert(0, _error("NoMark", _NO_MARK))


def _error(name: str, message: str) -> Any:
    return new_output("error", ename=name, evalue=message, traceback=[f"{name}: {message}"])
