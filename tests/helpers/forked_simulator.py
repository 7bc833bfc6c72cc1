"""Forks the simulator's process from one that has done its imports, which are most of a check.

Each job still has a process of its own, and runs the real worker.
"""

import contextlib
import gc
import importlib
import json
import math
import os
import signal
import subprocess
import sys
from pathlib import Path

from tests.helpers.support import ROOT

# None of these may keep hold of `numba.cuda`, which each job replaces.
_IMPORTED_BY_JOBS = (
    "pytest",
    "sync_widgets.course.exercises.exercise",
    "sync_widgets.widgets.question",
)


@contextlib.contextmanager
def forking_server():
    """Gives a stand-in for the simulator's `run_worker`."""
    servers = {}

    def run_worker(module, folder, seconds, *, arguments, env):
        if module not in servers:
            command = [sys.executable, "-u", "-m", __name__, module]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            servers[module] = subprocess.Popen(command, cwd=ROOT, env=os.environ | env, **pipes)
        server = servers[module]
        try:
            print(json.dumps([str(folder), seconds, *arguments]), file=server.stdin, flush=True)
            status = int(server.stdout.readline())
        except BaseException:  # else the next job would get this one's status
            _stop(servers.pop(module))
            raise
        print((folder / "printed").read_text("utf-8"), end="")
        return None if status == -signal.SIGALRM else status

    try:
        yield run_worker
    finally:
        for server in servers.values():
            _stop(server)


def _stop(server):
    server.kill()
    server.communicate()


def _serve(module):
    worker = importlib.import_module(module)
    for name in _IMPORTED_BY_JOBS:
        importlib.import_module(name)
    gc.freeze()  # a collection would make each fork copy all of this memory
    for folder, limit, seconds in map(json.loads, sys.stdin):
        if pid := os.fork():
            print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
            continue
        try:
            signal.alarm(math.ceil(limit))
            with Path(folder, "printed").open("w") as printed:
                for stream in (sys.stdout, sys.stderr):
                    os.dup2(printed.fileno(), stream.fileno())
            worker.main(Path(folder), float(seconds))
        finally:
            os._exit(1)


if __name__ == "__main__":
    _serve(sys.argv[1])
