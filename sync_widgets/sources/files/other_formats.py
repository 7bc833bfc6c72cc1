"""Says what a file is that cannot be opened, and how to get one that can."""

import re
import shlex
from collections.abc import Container
from pathlib import Path

SHORTER_EXPORT = (
    "Export a part of it with the `--times` or `--tables` option of `nsys export`, or profile less"
)
_EXPORT = "`nsys export --type sqlite {}`, and open the .sqlite file that it writes"
_EXPORT_AGAIN = f"Run {_EXPORT.format('REPORT.nsys-rep')}"
_PROFILE_AGAIN = "Run the program under `nsys profile --export=sqlite`, and open the .sqlite file"
_WHAT_OPENS = "Open a saved trace, a torch.profiler trace or Nsight Systems' SQLite export"
_UNPACK = "Unpack it, and open the trace inside"
_REPORT_MAGIC = b"NVIDIA Tegra Profiler Report"
_REPORT_ENDINGS = (".nsys-rep", ".qdrep")

# A pattern for the file's first bytes, what it is, and what to do. The first that matches holds.
_FORMATS: tuple[tuple[bytes, str, str], ...] = (
    (rb"NVR\0", "an Nsight Compute report, which has no timeline", _PROFILE_AGAIN),
    (
        rb"QDTEXT",
        "Nsight Systems' raw recording",
        f"Convert it with `nsys import`. {_EXPORT_AGAIN}",
    ),
    (
        rb'\s*\{\s*("[Tt]ype":\s*("(String|ThreadName)"|\d+,\s*"\w+Event")|"data":\s*\["\[Unknown)'
        rb'|\s*\{[^\n]*"(global[PT]id|StringIds|CUPTI_ACTIVITY_KIND_\w+)"',
        "Nsight Systems' JSON export",
        _EXPORT_AGAIN,
    ),
    (rb".*(Total Time|Start|Duration) \(ns\)", "a table from `nsys stats`", _EXPORT_AGAIN),
    (
        rb"\x89HDF|PAR1|ARROW1|\xff{4}",
        "an HDF5, Parquet or Arrow file",
        f"If it is from Nsight Systems: {_EXPORT_AGAIN}",
    ),
    (
        rb'\s*[\[{].*"name":\s*"/(host:CPU|device:[GT]PU)',
        "a JAX or TensorFlow profile",
        _PROFILE_AGAIN,
    ),
    (
        rb"\n.{1,20}(/host:|/device:|Task Env)",
        "a JAX or TensorFlow profile (XPlane)",
        _PROFILE_AGAIN,
    ),
    (rb".{24,40}brain\.Event:", "a TensorBoard event log", _WHAT_OPENS),
    (
        rb"\n.{0,30}?[\0-\x08\x0e-\x1f]",
        "a protocol buffer, such as a Perfetto trace",
        _WHAT_OPENS,
    ),
    (rb'\s*\{\s*"rocprofiler-sdk-tool"', "rocprofv3's output", "On ROCm, use torch.profiler"),
    (
        rb'\s*\[.*"pid":\s*"CPU functions"',
        "a trace from PyTorch's old autograd profiler",
        "Profile with torch.profiler",
    ),
    (
        rb'\s*\{\s*"schema":.{0,500}"nodes":',
        "a PyTorch execution trace, which has no times",
        "Open the file that `export_chrome_trace` writes",
    ),
    (rb"\x80[\x02-\x05]", "a Python pickle, such as a PyTorch memory snapshot", _WHAT_OPENS),
    (rb'\s*\{\s*"format":\s*"sync-widgets-report"', "a report", "Open the trace it was made from"),
    (rb'\s*\{\s*"cells":', "a Jupyter notebook", "Save a trace from it with `trace.save()`"),
    (rb"version https://git-lfs", "a Git LFS pointer", "Fetch the file with `git lfs pull`"),
    (rb"\s*<(?i:!doctype|html|\?xml|svg)|\x89PNG|%PDF", "a page or a picture", _WHAT_OPENS),
    (rb"PK\x03\x04", "a zip archive", _UNPACK),
    (rb".{257}ustar", "a tar archive", _UNPACK),
    (rb"BZh\d|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf", "compressed, but not with gzip", _UNPACK),
    (rb"\x1f\x8b", "gzipped twice", _UNPACK),
    (rb"\s*\{[^\n]*\}\r?\n\{", "JSON Lines, with a document on each line", _WHAT_OPENS),
)
# After any byte-order mark, and the zeros of UTF-16.
_JSON = re.compile(rb"[\xef\xbb\xbf\xfe\xff\0\s]*([\[{]|$)")


def other_format(opening: bytes, path: Path) -> str | None:
    """For a file that has been refused. None if it may be a damaged trace."""
    is_json = _JSON.match(opening)
    if opening.startswith(_REPORT_MAGIC) or (
        path.suffix.lower() in _REPORT_ENDINGS and not is_json
    ):
        command = _EXPORT.format(shlex.quote(str(path)))
        return f"is an Nsight Systems report, which only Nsight reads. Run {command}"
    if b'"sync-widgets-trace"' in opening or b'"schemaVersion"' in opening:
        return None  # its names could match any pattern
    for pattern, what, remedy in _FORMATS:
        if re.match(pattern, opening.removeprefix(b"\xef\xbb\xbf"), re.DOTALL):
            return f"is {what}. {remedy}"
    return None if is_json else f"is neither JSON nor SQLite. {_WHAT_OPENS}"


def other_database(tables: Container[str]) -> str:
    if "StringTable" in tables:
        return f"is a profile from nvprof or the Visual Profiler. {_PROFILE_AGAIN}"
    if "rocpd_string" in tables:
        return "is a database from ROCm's profiler. On ROCm, use torch.profiler"
    if "META_DATA_EXPORT" in tables or "CUPTI_ACTIVITY_KIND_KERNEL" in tables:
        return "is an Nsight Systems export that lacks the table StringIds. Export that too"
    return f"is an SQLite database, but not from Nsight Systems. {_WHAT_OPENS}"
