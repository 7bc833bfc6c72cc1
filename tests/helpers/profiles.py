"""Other profilers' files: real ones, and the events from which tests make small ones."""

import gzip
import json

import pytest

import sync_widgets as sw
from tests.helpers.support import ROOT

_OUR_FOLDER = ROOT / "tests" / "data" / "torch_traces"
_PUBLIC_FOLDER = ROOT.parent / "shared" / "traces"
OURS = sorted(path.name.partition(".")[0] for path in _OUR_FOLDER.iterdir())


def path_of(name, ending=".json.gz"):
    path = (_OUR_FOLDER if name in OURS else _PUBLIC_FOLDER) / f"{name}{ending}"
    if not path.exists():
        pytest.skip(f"{path.name} is not beside this checkout")
    return path


def document_of(name):
    return json.loads(gzip.decompress(path_of(name).read_bytes()))


def loaded(folder, document):
    (folder / "profile.json").write_text(json.dumps(document))
    return sw.load(folder / "profile.json")


def events_of(document, *categories):
    return [event for event in document["traceEvents"] if event.get("cat") in categories]


def event(category, name, start, duration, **args):
    times = {"ts": 1000 + start, "dur": duration}
    return {"ph": "X", "cat": category, "name": name, "pid": 0, "tid": 9, "args": args} | times


def call(name, start, duration, correlation, **args):
    return event("cuda_runtime", name, start, duration, correlation=correlation, **args)
