import contextlib
import dataclasses
import gzip
import json
import os
import subprocess
import sys

import pytest

import sync_widgets as sw
from sync_widgets.cli.main import main
from sync_widgets.trace import file_format
from tests.helpers.files import ESCAPES, MARKUP, SAVED_TRACES, disk_full_after
from tests.helpers.platforms import posix_only
from tests.helpers.support import ROOT, case_trace

RACE, CLEAN = "TwoBlockingStreams.broken", "TwoBlockingStreams.fixed"
LABELLED = SAVED_TRACES / "version_1_label.json.gz"


@pytest.fixture
def saved(tmp_path):
    def save(name, **changes):
        sw.Trace(dataclasses.replace(case_trace(name)._run, **changes)).save(tmp_path / "run.gz")
        return str(tmp_path / "run.gz")

    return save


def report_in_a_process(*arguments, stdout=subprocess.PIPE, **env):
    command = [sys.executable, "-m", "sync_widgets", "report", *arguments]
    return subprocess.run(
        command, stdout=stdout, stderr=subprocess.PIPE, cwd=ROOT, env=os.environ | env
    )


def test_a_finding_comes_with_its_lines_and_its_fix(saved, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    assert main(["report", saved(RACE, title="Two streams", notes=("Some were dropped.",))]) == 0
    text = capsys.readouterr().out
    trace = case_trace(RACE)
    (race,) = trace.findings()
    assert text.startswith(f"Two streams\nlive on {trace.provenance.card}")
    for words in ("GPU busy", "Some were dropped.", race.message, race.fix, trace._review.coverage):
        assert words in " ".join(text.split())
    for op in race.ops:
        assert f"{op.source.file}:{op.source.line}  {op.source.text}\n" in text
    assert max(len(line) for line in text.splitlines() if ".py:" not in line) <= 60


def test_a_fault_in_a_loop_is_counted_and_its_line_is_shown_once(saved, capsys):
    main(["report", saved("sync_after_every_sweep.broken")])
    text = capsys.readouterr().out
    assert "needless-sync (50 times)" in text
    assert text.count(".py:") == 1


def test_no_findings_says_what_was_checked(saved, capsys):
    assert main(["report", saved(CLEAN), "--fail-on", "any"]) == 0
    assert "No findings.\n\nAll " in capsys.readouterr().out
    main(["report", str(ROOT / "tests/data/saved_traces/version_1.json.gz")])
    assert "races were not looked for" in " ".join(capsys.readouterr().out.split())


def test_the_json_has_the_documented_shape(saved, capsys):
    assert main(["report", saved(RACE), "--json", "--fail-on", "race"]) == 3
    report = json.loads(capsys.readouterr().out)
    manual = (ROOT / "docs/command-line.md").read_text("utf-8")
    example = json.loads(manual.partition("```json")[2].partition("```")[0])

    def shape(value):
        if isinstance(value, dict):
            return {key: key == "libraries" or shape(item) for key, item in value.items()}
        return [shape(item) for item in value[:1]] if isinstance(value, list) else type(value)

    assert shape(report) == shape(example)
    assert (report["format"], report["version"]) == (example["format"], example["version"])
    assert report["summary"]["wall_ns"] == case_trace(RACE)._run.end
    (finding,) = report["findings"]
    assert finding["kind"] == "race"
    assert [line["text"].partition("[")[0] for line in finding["lines"]] == ["relax", "add_one"]


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ("--fail-on any", 3),
        ("--fail-on hidden-sync,race", 3),
        ("--fail-on race --fail-on hidden-sync", 3),
        ("--fail-on possible-race,needless-sync", 0),
    ],
)
def test_only_the_chosen_kinds_fail(saved, capsys, options, status):
    assert main(["report", saved(RACE), *options.split()]) == status
    assert capsys.readouterr().err == ("sync-widgets: failed on race\n" if status else "")


@pytest.mark.parametrize("kinds", ["races", "race,", "any,rase"])
def test_an_unknown_kind_is_refused_with_the_valid_ones(capsys, kinds):
    with pytest.raises(SystemExit, match="2"):
        main(["report", "run.json.gz", "--fail-on", kinds])
    assert "possible-race, unsynced-timer" in capsys.readouterr().err


@pytest.mark.parametrize("content", [None, b"", b"print(1)", gzip.compress(b"{}", mtime=0)[:-4]])
def test_an_unreadable_trace_is_an_error_and_not_a_finding(tmp_path, capsys, content):
    path = tmp_path / "run.json.gz"
    if content is not None:
        path.write_bytes(content)
    assert main(["report", str(path), "--fail-on", "any"]) == 1
    assert str(path) in capsys.readouterr().err


def with_text_everywhere(value, text):
    """In every field of a trace's document that holds free text."""
    free = ("title", "name", "file", "text", "card", "driver", "date", "exit_error")
    if isinstance(value, dict):
        return {k: text if k in free else with_text_everywhere(v, text) for k, v in value.items()}
    return [with_text_everywhere(v, text) for v in value] if isinstance(value, list) else value


@pytest.fixture
def hostile(tmp_path):
    document = file_format.encode(case_trace(RACE)._run) | {"exit_error": ""}
    document = with_text_everywhere(document, MARKUP + ESCAPES) | {"notes": [MARKUP + ESCAPES]}
    document["provenance"]["libraries"] = {MARKUP + ESCAPES: MARKUP + ESCAPES}
    (tmp_path / "run.json").write_text(json.dumps(document))
    return str(tmp_path / "run.json")


def test_text_in_a_trace_stays_text_in_the_report(hostile, capsys):
    assert main(["report", hostile]) == 0
    text = capsys.readouterr().out
    assert text.count(MARKUP + ascii(ESCAPES)[1:-1]) == text.count("</script>") > 10
    assert text.replace("\n", "").isprintable()


def test_text_in_a_trace_comes_through_the_json_unchanged(hostile, capsys):
    assert main(["report", hostile, "--json"]) == 0
    text = capsys.readouterr().out
    report = json.loads(text)
    race = next(finding for finding in report["findings"] if finding["kind"] == "race")
    assert report["title"] == race["lines"][0]["text"] == MARKUP + ESCAPES
    assert text.replace("\n", "").isprintable()


@pytest.mark.parametrize("command", [["report"], ["report", "one"], ["run"], ["record"]])
@posix_only
def test_a_files_name_stays_text_in_an_error(capsys, command):
    with contextlib.suppress(SystemExit):
        main([*command, MARKUP + ESCAPES])
    assert MARKUP + ascii(ESCAPES)[1:-1] in capsys.readouterr().err


@pytest.mark.parametrize("form", [[], ["--json"]])
def test_a_report_onto_a_full_disk_is_an_error_and_one_message(saved, tmp_path, form):
    trace = saved(RACE)
    with (tmp_path / "report").open("w") as file, disk_full_after(100):
        done = report_in_a_process(trace, *form, stdout=file, PYTHONDONTWRITEBYTECODE="1")
    assert done.returncode == 1
    assert done.stderr == b"sync-widgets: The output is cut short: File too large.\n"


def test_a_closed_pipe_is_quiet_and_keeps_the_status(saved):
    reader, writer = os.pipe()
    os.close(reader)
    done = report_in_a_process(saved(RACE), "--fail-on", "race", stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr.splitlines()) == (3, [b"sync-widgets: failed on race"])


def test_an_ascii_terminal_gets_escapes(saved):
    done = report_in_a_process(saved(RACE, title="größe"), PYTHONIOENCODING="ascii")
    assert done.stdout.startswith(rb"gr\xf6\xdfe")


def test_the_captures_own_time_is_given_where_it_matters(saved, capsys):
    for name, matters in [("LoopOverRows.broken", True), (CLEAN, False)]:
        main(["report", saved(name)])
        assert ("The capture itself took at least" in capsys.readouterr().out) == matters


def test_the_breakdown_can_be_limited(capsys):
    def breakdown(*options):
        assert main(["report", str(LABELLED), "--json", *options]) == 0
        return json.loads(capsys.readouterr().out)["breakdown"]

    trace = sw.load(LABELLED)
    name = next(op.name for op in trace.ops if op.kind == "label")
    expected = trace.breakdown(name, occurrence=-1)
    found = breakdown("--label", name, "--occurrence", "-1", "--gpu", "0")
    assert (found["label"], found["idle_ns"]) == (name, expected.idle)
    assert sum(found["critical_path_ns"].values()) == expected.duration < trace._run.end
    assert breakdown("--start", "0.25ms", "--end", "400us")["duration_ns"] == 150_000
    assert main(["report", str(LABELLED), "--label", name[:-1]]) == 1
    assert f"Did you mean {name!r}?" in capsys.readouterr().err
    with pytest.raises(SystemExit, match="2"):
        main(["report", str(LABELLED), "--start", "5"])
    assert "give a number and s, ms, us or ns" in capsys.readouterr().err
    with pytest.raises(SystemExit, match="2"):
        main(["report", str(LABELLED), "--label", name, "--label", name])
    assert "--label: it can be given only once" in capsys.readouterr().err
