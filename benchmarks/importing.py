"""What `import sync_widgets` takes in a fresh process: python -m benchmarks.importing"""

import functools
import subprocess
import sys

from benchmarks.measuring import interleaved, print_table, spread

_ROUNDS = 15
_STATEMENTS = (
    "import sync_widgets",
    "import sync_widgets.cli.main",
    "from sync_widgets import Timeline",
    "import numpy",  # a yardstick for the machine
)


def _milliseconds(statement: str) -> float:
    timed = (
        f"from time import perf_counter as now; start = now(); {statement}; print(now() - start)"
    )
    return 1000 * float(subprocess.check_output([sys.executable, "-c", timed]))


def main() -> None:
    cases = {statement: functools.partial(_milliseconds, statement) for statement in _STATEMENTS}
    rows = [[f"`{name}`", spread(times, 0)] for name, times in interleaved(cases, _ROUNDS).items()]
    print_table("Importing, in a fresh process", ["Statement", "ms"], rows)


if __name__ == "__main__":
    main()
