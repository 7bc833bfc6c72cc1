"""`sw.Field`: heat maps of a double-buffered solver, sweep by sweep."""

import base64
from typing import Any

import matplotlib
import numpy as np
import traitlets
from numpy.typing import ArrayLike, NDArray

from sync_widgets.view import palette
from sync_widgets.view.stills.field import draw_field
from sync_widgets.view.stills.sheet import Sheet
from sync_widgets.widgets.base import WidgetWithStill, bundle

_LEVELS = 255  # and one more, for NaN and infinity
_NOT_A_NUMBER = [128, 128, 128]


class Field(WidgetWithStill):
    """Steps through the sweeps of a double-buffered solver.

    `history[k]` holds both buffers after k sweeps. The first sweep reads buffer A and writes B,
    and then they take turns. `sweep` is the step on show.
    """

    _esm = bundle("field.js")
    _view = traitlets.Dict().tag(sync=True)
    sweep = traitlets.Int(0).tag(sync=True)

    def __init__(self, history: ArrayLike, solution: ArrayLike, *, sweep: int = 0) -> None:
        buffers, target = np.asarray(history, float), np.asarray(solution, float)
        _check(buffers, target)
        super().__init__(_view=_field_view(buffers, target))
        self.sweep = sweep

    @traitlets.validate("sweep")
    def _check_sweep(self, proposal: Any) -> Any:
        last = len(self._view["steps"]) - 1
        if not 0 <= proposal["value"] <= last:
            raise traitlets.TraitError(f"sweep must be from 0 to {last}, not {proposal['value']}.")
        return proposal["value"]

    def _still(self) -> Sheet:
        return draw_field(self._view, self.sweep)

    def __repr__(self) -> str:
        return f"<Field: {self._view['steps'][self.sweep]['caption']}>"


def _check(buffers: NDArray[Any], solution: NDArray[Any]) -> None:
    if solution.ndim != 2 or buffers.shape[1:] != (2, *solution.shape) or not buffers.size:
        raise ValueError(
            "Field takes a history of shape (sweeps + 1, 2, rows, columns) and a solution of shape "
            f"(rows, columns), not {buffers.shape} and {solution.shape}."
        )
    if not np.isfinite(solution).all():
        raise ValueError("The solution holds NaN or infinity, so no error can be measured.")
    for sweep in range(1, len(buffers)):
        read = (sweep - 1) % 2
        if not np.array_equal(buffers[sweep, read], buffers[sweep - 1, read], equal_nan=True):
            raise ValueError(
                f"Sweep {sweep} changed buffer {'AB'[read]}, which it should only read. "
                "List the two buffers in the same order at every step."
            )


def _field_view(buffers: NDArray[Any], solution: NDArray[Any]) -> dict[str, Any]:
    sweeps = np.arange(len(buffers))
    errors = np.abs(buffers[sweeps, sweeps % 2] - solution)
    low, high = float(solution.min()), float(solution.max())
    worst = float(errors[np.isfinite(errors)].max(initial=0))
    return {
        "rows": solution.shape[0],
        "columns": solution.shape[1],
        "solution": _levels(solution, low, high),
        "steps": [
            _words(sweep, len(buffers) - 1, float(errors[sweep].max()))
            | {
                "buffers": [_levels(buffer, low, high) for buffer in buffers[sweep]],
                "error": _levels(errors[sweep], 0, worst),
            }
            for sweep in range(len(buffers))
        ],
        "scales": {"value": _scale("inferno", low, high), "error": _scale("Blues", 0, worst)},
        "themes": palette.themes_as_json(),
    }


def _words(sweep: int, last: int, error: float) -> dict[str, Any]:
    read, written = "AB"[(sweep - 1) % 2], "AB"[sweep % 2]
    action = f"Sweep {sweep} of {last} reads {read} and writes {written}."
    roles = [("written" if name == written else "read") if sweep else "start" for name in "AB"]
    return {
        "caption": f"{action if sweep else 'Before the first sweep.'} Largest error: {error:.3g}",
        "titles": [f"A: {roles[0]}", f"B: {roles[1]}", "Solution", f"Error of {written}"],
        "written": sweep % 2 if sweep else None,
        "arrow": "←→"[sweep % 2] if sweep else "",
    }


def _levels(values: NDArray[Any], low: float, high: float) -> str:
    scaled = np.clip((values - low) / (high - low or 1), 0, 1) * (_LEVELS - 1)
    levels = np.where(np.isfinite(values), np.round(scaled), _LEVELS).astype(np.uint8)
    return base64.b64encode(levels.tobytes()).decode()


def _scale(colour_map: str, low: float, high: float) -> dict[str, Any]:
    colours = matplotlib.colormaps[colour_map](np.linspace(0, 1, _LEVELS), bytes=True)[:, :3]
    return {
        "low": f"{low:.3g}",
        "high": f"{high:.3g}",
        "colours": [*colours.tolist(), _NOT_A_NUMBER],
    }
