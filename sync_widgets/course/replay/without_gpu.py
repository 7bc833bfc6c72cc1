"""An experiment that cannot run live: its recording, or else a run on the virtual GPU."""

import contextlib
import inspect
import io
import os
from collections.abc import Sequence
from typing import Any

from sync_widgets.common.announcing import announce
from sync_widgets.common.errors import NoRecordingError, SimulatorError
from sync_widgets.course import mode
from sync_widgets.course.needs import advice_without_recording
from sync_widgets.course.replay import recordings
from sync_widgets.sources.virtual import switch

# Set while a notebook's outputs or a site are made, which must show real runs.
RECORDINGS_ONLY = "_SYNC_WIDGETS_RECORDINGS_ONLY"
_RECORD_IT = "With a GPU, run `sync-widgets record NOTEBOOK`."
_OR_SIMULATE_IT = "With none, leave out `@sw.experiment`, and call `sw.simulate()` first."


def because(reason: str) -> str:
    """Whoever reads stored outputs or a site has set no mode, so they are given no reason."""
    is_about_mode = reason.startswith(mode.MODE)
    return "" if is_about_mode and os.environ.get(RECORDINGS_ONLY) else f", because {reason}"


def result_of(
    function: Any, arguments: inspect.BoundArguments, needs: Sequence[str], why_not_live: str
) -> Any:
    __tracebackhide__ = True
    is_forced = mode.current() == "simulate"
    may_simulate, reason = is_forced or switch.is_on(), why_not_live
    advice = advice_without_recording(needs) if needs else ""
    if os.environ.get(RECORDINGS_ONLY):
        may_simulate, reason = False, ""
        advice = _RECORD_IT if needs else f"{_RECORD_IT} {_OR_SIMULATE_IT}"
    recording = None
    try:
        recording = recordings.find(recordings.Key.of(function, arguments), reason, advice)
    except NoRecordingError:
        if needs or not may_simulate:
            raise
    if recording is None:
        _announce_simulation(why_not_live if is_forced else "no recording fits this code")
        return _simulated(function, arguments)
    if is_forced and may_simulate:
        if not needs and (outcome := _simulated_if_faithful(function, arguments)):
            _announce_simulation(why_not_live)
            print(outcome[1], end="")
            return outcome[0]
        why_not_live = "the virtual GPU cannot simulate this"
    announce(f"Replayed from a run on {recording.card}{because(why_not_live)}.")
    print(recording.printed, end="")
    return recording.result


def _announce_simulation(reason: str) -> None:
    announce(f"Simulated on the virtual GPU, with modelled times, because {reason}.")


def _simulated(function: Any, arguments: inspect.BoundArguments) -> Any:
    __tracebackhide__ = True
    from sync_widgets.sources.virtual.gpu.driver import driver
    from sync_widgets.sources.virtual.install import virtual_gpu

    with virtual_gpu(function.__globals__), driver.evaluating_lazily():
        return function(*arguments.args, **arguments.kwargs)


def _simulated_if_faithful(
    function: Any, arguments: inspect.BoundArguments
) -> tuple[Any, str] | None:
    """Its result and what it printed, unless it met something that only a card can do."""
    from sync_widgets.sources.virtual.gpu.driver import driver

    departures, printed = switch.departures, io.StringIO()
    try:
        with contextlib.redirect_stdout(printed):
            result = _simulated(function, arguments)
    except Exception as error:
        if switch.departures == departures and not isinstance(error, SimulatorError):
            print(printed.getvalue(), end="")
            raise
        driver.abandon_work()
        return None
    return (result, printed.getvalue()) if switch.departures == departures else None
