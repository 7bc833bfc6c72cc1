"""Whether lessons use the GPU, or do without one."""

import os

from sync_widgets.capturing.control import check_capture_works
from sync_widgets.errors import CaptureUnavailableError, SyncWidgetsError

MODE = "SYNC_WIDGETS_MODE"


def why_not_live() -> str | None:
    mode = os.environ.get(MODE, "").strip().lower() or "auto"
    if mode not in ("auto", "live", "replay"):
        raise SyncWidgetsError(f"{MODE} is {mode!r}. Set it to auto, live or replay.")
    if mode == "replay":
        return f"{MODE} is set to replay"
    try:
        check_capture_works()
    except CaptureUnavailableError as error:
        if mode == "live":
            raise
        return error.cause
    return None
