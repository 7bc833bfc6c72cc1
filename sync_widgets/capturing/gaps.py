"""What a capture missed, in words for the reader of the trace."""

from sync_widgets.capturing.apis import role_of
from sync_widgets.capturing.graph_building import executed_calls
from sync_widgets.capturing.raw_log import RawLog


def gpu_side_is_missing(log: RawLog) -> bool:
    """Kernels ran without a fault, and not one was timed."""
    launches = {
        call["correlation"]
        for call in executed_calls(log["calls"])
        if role_of(call["api"]) == "kernel" and "end" in call and "result" not in call
    }
    timed = {record["correlation"] for record in log["activities"] if record["kind"] == "kernel"}
    return bool(launches) and not log["exit_error"] and launches.isdisjoint(timed)


def notes_on(log: RawLog, untimed_work: int) -> tuple[str, ...]:
    notes = []
    if log["exit_error"]:
        notes.append(f"The GPU reported {log['exit_error']} when the capture ended.")
    if log["host_blind_spot"]:
        notes.append(log["host_blind_spot"])
    if untimed_work:
        notes.append(f"No GPU times arrived for {untimed_work} of the operations.")
    if log["dropped"]:
        notes.append(f"Incomplete: CUPTI dropped {log['dropped']} records.")
    if unfinished := sum("end" not in call for call in log["calls"]):
        notes.append(f"{unfinished} of the calls had not returned when the capture ended.")
    if failures := log["failures"]:
        notes.append(f"Incomplete: {len(failures)} records could not be read ({failures[0]}).")
    return tuple(notes)
