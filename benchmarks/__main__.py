"""Runs every benchmark that this machine can, or those named: python -m benchmarks [NAME ...]"""

import argparse
import os
import platform
import subprocess
import sys

from sync_widgets.common.errors import CaptureUnavailableError
from sync_widgets.sources.cupti import availability

ON_A_GPU = (
    "capture_cost",
    "pictures",
    "lasting_cost",
    "kernel_times",
    "jacobi",
    "pipeline",
    "shared_card",
    "stress",
)
ANYWHERE = (
    *("analysis", "breakdown", "inside_kernels", "files", "importing", "timeline"),
    *("check_time", "edited_jacobi", "virtual_kernels", "virtual_fidelity"),
)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(ON_A_GPU + ANYWHERE))
    names = parser.parse_args().names or [*ON_A_GPU, *ANYWHERE]
    if unknown := set(names) - {*ON_A_GPU, *ANYWHERE}:
        parser.error(f"there is no benchmark called {', '.join(sorted(unknown))}")
    print(f"Python {platform.python_version()}, {os.cpu_count()} cores")
    try:
        availability.require_capture()
        from sync_widgets.sources.cupti.driver import describe_machine

        machine = describe_machine()
        versions = ", ".join(" ".join(library) for library in machine["libraries"].items())
        print(f"{machine['card']}, driver {machine['driver']}, {versions}")
    except CaptureUnavailableError as error:
        if skipped := [name for name in names if name in ON_A_GPU]:
            print(f"Skipping {', '.join(skipped)}: {error.cause}.")
        names = [name for name in names if name not in ON_A_GPU]
    sys.stdout.flush()
    # A process each, so that none inherits another's memory or profiler.
    runs = [subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]) for name in names]
    return int(any(run.returncode for run in runs))


if __name__ == "__main__":
    sys.exit(main())
