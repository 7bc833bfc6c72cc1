"""Helpers for the tests."""

import functools
import gzip
import json
import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import sync_widgets as sw
from sync_widgets.course import locations
from sync_widgets.course.replay import results
from sync_widgets.sources.rawlog.convert import run_from_log
from sync_widgets.sources.rawlog.log import empty_log
from sync_widgets.trace import storage

ROOT = Path(__file__).parents[2]
RAW_LOGS = ROOT / "tests" / "data" / "raw_logs"
CASE_LOGS = ROOT / "tests" / "data" / "case_logs"
LOG_NAMES = sorted(path.name.removesuffix(".json.gz") for path in RAW_LOGS.glob("*.json.gz"))
MS = 1_000_000


def raw_log(name, folder=RAW_LOGS):
    log = json.loads(gzip.decompress((folder / f"{name}.json.gz").read_bytes()))
    return empty_log(log["machine"]) | log  # a log that cannot be taken again lacks newer lists


def trace_from(log, title=""):
    return sw.Trace(run_from_log(log, title))


def real_trace(name, title=""):
    return trace_from(raw_log(name), title)


def case_trace(name):
    return trace_from(raw_log(name, CASE_LOGS))


@functools.cache
def _recordings():
    return list(map(storage.read_json, locations.RECORDINGS.glob("[0-9]*/*.json.gz")))


def recorded(*words, call=""):
    """The one recording whose call has all these words and this text: its print and its result."""
    (document,) = (
        document
        for document in _recordings()
        if set(words) <= set(re.findall(r"\w+", document["call"])) and call in document["call"]
    )
    return document["printed"], results.decode(document["result"], "")


def recorded_traces():
    def within(value):
        if isinstance(value, list | tuple):
            return [trace for each in value for trace in within(each)]
        return [value] if isinstance(value, sw.Trace) else []

    return within([results.decode(document["result"], "") for document in _recordings()])


def ops_of(trace, *kinds):
    return [op for op in trace.ops if op.kind in kinds]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def succeed(*command, cwd=None, env=None):
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def script_env(**extra):
    paths = [str(ROOT), os.environ.get("PYTHONPATH", "")]
    return os.environ | {"PYTHONPATH": os.pathsep.join(paths)} | extra


def run_script(folder, source, *, env=None, python=sys.executable):
    """Runs the source as a file in a fresh process, and returns what it printed."""
    script = folder / "script.py"
    script.write_text(textwrap.dedent(source), "utf-8")
    done = subprocess.run(
        [python, "-B", script], capture_output=True, text=True, cwd=folder, env=env, timeout=300
    )
    assert done.returncode == 0, done.stderr
    return done.stdout
