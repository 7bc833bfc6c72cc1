"""Printing that survives a limited encoding or a closed pipe."""

import errno
import os
from typing import TextIO

from sync_widgets.common.errors import SyncWidgetsError

_CLOSED_PIPE = (errno.EPIPE, errno.EINVAL)  # Windows gives the second


def write(text: str, stream: TextIO) -> None:
    encoding = stream.encoding or "utf-8"
    try:
        print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)
    except OSError as error:
        # Python flushes again on exit, and would complain then.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if error.errno not in _CLOSED_PIPE:  # as after `| head`, which is no failure
            raise SyncWidgetsError(f"The output is cut short: {error.strerror}.") from error
