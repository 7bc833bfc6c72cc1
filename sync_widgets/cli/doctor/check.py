"""The result of one of the doctor's checks, and the commands that its remedy can quote."""

import os
import shlex
import subprocess
import sys
from typing import Literal, NamedTuple

# `absent` is no fault: the lessons do without it.
Status = Literal["ok", "absent", "failed"]


class Check(NamedTuple):
    name: str
    status: Status
    detail: str
    remedy: str = ""


def python_command(module: str, *arguments: str) -> str:
    """Names this Python, since a bare `pip` is often another one's."""
    words = [sys.executable, "-m", module, *arguments]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def pip_command(*arguments: str) -> str:
    return python_command("pip", *arguments)
