"""Takes the cases' raw logs again, on a GPU: python -m tests.gpu.record_cases [TOPIC...]"""

import contextlib
import gc
import os
import subprocess
import sys
import warnings

from numba import cuda

from sync_widgets.sources.cupti.control import capturing
from tests.gpu.case_list import PROGRAMS
from tests.gpu.record_raw_logs import FOLDER, saver

CASE_LOGS = FOLDER.with_name("case_logs")


def run_captured(program, on_finish):
    faults = program.expected == "late-error"
    if not faults:
        program.run()
        cuda.synchronize()
    # What earlier programs dropped would otherwise be freed in the middle of this one.
    gc.collect()
    cuda.current_context().deallocations.clear()
    expected_errors = (Exception,) if faults else ()
    run = program.run
    with contextlib.suppress(*expected_errors), capturing(sys._getframe(), on_finish):
        run()


def main(wanted):
    warnings.simplefilter("ignore")
    CASE_LOGS.mkdir(exist_ok=True)
    failed = False
    for program in PROGRAMS:
        if wanted and not {program.topic, program.name} & set(wanted):
            continue
        if program.expected == "late-error" and wanted != [program.name]:
            command = [sys.executable, "-m", "tests.gpu.record_cases", program.name]
            failed |= subprocess.run(command).returncode != 0
            continue
        try:
            run_captured(program, saver(CASE_LOGS / f"{program.name}.json.gz"))
        except Exception as error:  # one broken case should not cost the others their logs
            failed = True
            print(f"{program.name}: {error!r}", flush=True)
    os._exit(failed)  # after a fault, every clean-up at exit would print an error


if __name__ == "__main__":
    main(sys.argv[1:])
