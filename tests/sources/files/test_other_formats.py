"""A file that cannot be opened is told what it is, and not that it is damaged."""

import bz2
import contextlib
import gzip
import io
import json
import pickle
import shlex
import sqlite3
import tarfile
import zipfile

import pytest

import sync_widgets as sw
from sync_widgets.trace import storage
from tests.helpers.profiles import call, event, path_of

REPORT = b"NVIDIA Tegra Profiler Report 2025@3@1@90-1v0.\n\x0b" + bytes(range(256))
JAX = {
    "displayTimeUnit": "ns",
    "traceEvents": [
        {"ph": "M", "pid": 1, "name": "process_name", "args": {"name": "/device:GPU:0"}},
        {"ph": "X", "pid": 1, "tid": 13, "ts": 5.0, "dur": 2.0, "name": "loop_add_fusion"},
        {},
    ],
}


def _zipped():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("trace.json", "{}")
    return buffer.getvalue()


def refusal_of(path):
    with pytest.raises(sw.SyncWidgetsError) as caught:
        sw.load(path)
    assert path.name in str(caught.value)
    assert "damaged" not in str(caught.value)
    assert "cut short" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("content", "told"),
    [
        (REPORT, "Nsight Systems report"),
        (b"NVR\0\x02\0\0\0", "Nsight Compute"),
        (b'{"data":["[Unknown]","a"]}\n{"Type":48}\n', "Nsight Systems' JSON"),
        (b'{"type":"String","id":"0","value":"a"}\n' * 2, "Nsight Systems' JSON"),
        (b'{"Type":79,"CudaEvent":{"startNs":"5"}}\n' * 2, "Nsight Systems' JSON"),
        (b'{"id":0,"table":"StringIds","value":"a"}\n' * 2, "Nsight Systems' JSON"),
        (b"Time (%),Total Time (ns),Instances\n100.0,5,1\n", "nsys stats"),
        (b"\x89HDF\r\n\x1a\n", "HDF5"),
        (json.dumps(JAX).encode(), "JAX"),
        (b"\n\x8e\x02\x08\x01\x12\r/device:GPU:0\x1a\x05", "JAX"),
        (b"\n\x5b\x32\x4e\n\x0c\x08\x06\x10", "Perfetto"),
        (b'[{"name": "add", "ph": "X", "pid": "CPU functions"}]', "old autograd profiler"),
        (b'{"schema": "1.1.1", "pid": 4, "nodes": []}', "execution trace"),
        (b'{"rocprofiler-sdk-tool": []}', "rocprofv3"),
        (pickle.dumps({"segments": []}), "memory snapshot"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"\n<!DOCTYPE html><html>", "a page"),
        (_zipped(), "zip archive"),
        (tarfile.TarInfo("trace.json").tobuf(), "tar archive"),
        (bz2.compress(b"{}"), "not with gzip"),
        (b'{"loss": 1}\n{"loss": 2}\n', "JSON Lines"),
        (b"import torch\n", "neither JSON nor SQLite"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_content_decides(tmp_path, content, told, pack):
    (tmp_path / "run.json.gz").write_bytes(pack(content))
    assert told in refusal_of(tmp_path / "run.json.gz")


@pytest.mark.parametrize(("name", "content"), [("my run; 2", REPORT), ("old.qdrep", b"\x01\x02")])
def test_a_report_of_any_size_is_told_the_command(tmp_path, monkeypatch, name, content):
    monkeypatch.setattr(storage, "MOST_UNPACKED_BYTES", 2**20)
    (tmp_path / name).write_bytes(content + bytes(2**21))
    command = refusal_of(tmp_path / name).split("`")[1]
    assert shlex.split(command) == ["nsys", "export", "--type", "sqlite", str(tmp_path / name)]


@pytest.mark.parametrize(
    ("table", "told"),
    [("StringTable", "nvprof"), ("rocpd_string", "ROCm"), ("users", "not from Nsight Systems")],
)
def test_other_databases(tmp_path, table, told):
    with contextlib.closing(sqlite3.connect(tmp_path / "run.sqlite")) as database:
        database.execute(f"CREATE TABLE {table} (value)")
    assert told in refusal_of(tmp_path / "run.sqlite")


def test_a_folder(tmp_path):
    assert "is a folder" in refusal_of(tmp_path)


def test_a_trace_that_resembles_another_format_opens(tmp_path):
    events = [event("user_annotation", "/host:CPU", 0, 9), call("cudaDeviceSynchronize", 1, 2, 1)]
    (tmp_path / "run.nsys-rep").write_text(json.dumps(events))
    assert sw.load(tmp_path / "run.nsys-rep").ops[0].name == "/host:CPU"


@pytest.mark.parametrize(
    ("name", "statistic"),
    [
        (rb"torch\cuda\utils.py(219): init", b"1"),
        (b"config.py(0): \xf0\x01\t", b"1"),
        (b'say "hi"', b"1"),
        (b"f", rb'"C:\users\me"'),
        *((b"f", value) for value in (b"inf", b"-nan", b"N/A", b"")),
    ],
)
def test_the_profilers_own_invalid_json_is_mended(tmp_path, name, statistic):
    text = gzip.decompress(path_of("streams").read_bytes())
    odd = b'{\n "ph": "X", "cat": "python_function", "name": "%s", "pid": 1, "args": {"a": %s\n }},'
    opening = b'"traceEvents": ['
    assert opening in text
    text = text.replace(opening, opening + odd % (name, statistic))
    (tmp_path / "run").write_bytes(text)
    assert sw.load(tmp_path / "run").ops == sw.load(path_of("streams")).ops
    (tmp_path / "run").write_bytes(text[: text.rindex(b"},") + 1])
    with pytest.raises(sw.SyncWidgetsError, match="cut short"):
        sw.load(tmp_path / "run")
