"""A command that runs out of memory says so in one line."""

import json
import subprocess
import sys

import pytest

import sync_widgets as sw
from benchmarks.files import launches, repeated
from sync_widgets.cli import report
from sync_widgets.cli.main import main
from sync_widgets.sources.files.nsight import reader
from tests.helpers import profiles
from tests.helpers.nsight import Export, two_streams
from tests.helpers.platforms import linux_only
from tests.helpers.support import script_env

LAUNCHES = 20_000
WITH_LITTLE_MEMORY = """
import resource, sys, numpy, psutil, sqlite3
from sync_widgets.cli.main import main

limit = psutil.Process().memory_info().vms + 20 * 2**20
resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
sys.exit(main())
"""


def saved_trace(path):
    sw.Trace(repeated(launches(), 2 * LAUNCHES)).save(path)


def torch_profile(path):
    calls = [profiles.call("cudaLaunchKernel", 10 * n, 2, n + 1) for n in range(2 * LAUNCHES)]
    path.write_text(json.dumps({"schemaVersion": 1, "traceEvents": calls}), "utf-8")


def nsight_export(path):
    export = Export()
    for at in range(1, 10 * LAUNCHES, 10):
        export.launch("step", 7, at, at + 3, at + 9)
    export.write(path)


@linux_only  # no other system enforces the limit
@pytest.mark.slow
@pytest.mark.parametrize("write", [saved_trace, torch_profile, nsight_export])
def test_a_file_too_large_for_the_memory_limit(tmp_path, write):
    write(tmp_path / "large")
    command = [sys.executable, "-c", WITH_LITTLE_MEMORY, "report", tmp_path / "large"]
    done = subprocess.run(command, env=script_env(), capture_output=True, encoding="utf-8")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert done.stderr.startswith("sync-widgets: Out of memory. ")


def raising(error):
    def fail(*_):
        raise error

    return fail


def test_a_sound_export_is_not_called_damaged(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(reader, "strings_of", raising(MemoryError()))
    assert main(["report", str(two_streams().write(tmp_path / "run.sqlite"))]) == 1
    assert capsys.readouterr().err.startswith("sync-widgets: Out of memory. ")


def test_only_a_library_that_finds_no_room_is_put_down_to_memory(monkeypatch, capsys):
    no_room = ImportError("libpng.so: failed to map segment from shared object")
    monkeypatch.setattr(report, "load", raising(no_room))
    assert main(["report", "run.json.gz"]) == 1
    assert "for lack of memory" in capsys.readouterr().err
    monkeypatch.setattr(report, "load", raising(ImportError("No module named 'numpy'")))
    with pytest.raises(ImportError):
        main(["report", "run.json.gz"])
