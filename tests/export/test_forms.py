"""`sync-widgets export`: its forms, its refusals, and users' text in each form."""

import gzip
import io
import json
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image, ImageColor

import sync_widgets as sw
from benchmarks.synthetic_runs import Program
from sync_widgets.cli.main import main
from sync_widgets.export.exports import exported
from sync_widgets.view.palette import LIGHT
from tests.helpers.files import disk_full_after
from tests.helpers.hostile import SHOWN, hostile_trace
from tests.helpers.platforms import posix_only
from tests.helpers.support import ROOT, case_trace, contents, real_trace

each_form = pytest.mark.parametrize("ending", [".html", ".png", ".svg", ".json"])
SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture
def saved(tmp_path):
    case_trace("TwoBlockingStreams.broken").save(tmp_path / "run.json.gz")
    return tmp_path / "run.json.gz"


def export(trace, output):
    return main(["export", str(trace), "-o", str(output)])


@each_form
def test_an_export_is_repeatable_and_calls_a_live_run_recorded(saved, ending, capsys):
    output = saved.with_name(f"shared{ending.upper()}")
    assert export(saved, output) == 0
    assert str(output) in capsys.readouterr().out
    first = output.read_bytes()
    assert export(saved, output) == 0
    assert output.read_bytes() == first
    assert sw.load(saved).provenance.origin == "live"
    assert b"recorded on NVIDIA" in first
    assert b"live on NVIDIA" not in first


def test_the_pictures_show_the_kernels_and_the_race(saved):
    trace = sw.load(saved)
    image = Image.open(io.BytesIO(exported(trace, ".png", "run")))
    pixels, drawing = np.asarray(image.convert("RGB")), exported(trace, ".svg", "run").decode()
    assert image.width == 1880
    for colour in (LIGHT.styles["kernel"].fill, LIGHT.styles["alarm"].fill):
        assert (pixels == ImageColor.getrgb(colour)).all(axis=2).sum() > 1000
        assert f"fill: {colour}" in drawing
    assert "run the cell" not in drawing


@each_form
def test_a_trace_with_no_operations(ending):
    content = exported(sw.Trace(Program().run("nothing happened")), ending, "")
    assert b"nothing happened" in content


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("run.pdf", "must end in .html, .png, .svg or .json"),
        ("run", "must end in"),
        ("run.json.gz", "must end in"),
        ("missing/run.html", "there is no folder"),
        ("run.json.gz/run.html", "there is no folder"),
    ],
)
def test_a_bad_name_is_one_message_and_nothing_is_written(saved, name, message, capsys):
    before = contents(saved.parent)
    assert export(saved, saved.parent / name) == 1
    assert message in capsys.readouterr().err
    assert contents(saved.parent) == before


def test_a_folder_is_not_replaced(saved, capsys):
    saved.with_name("run.html").mkdir()
    assert export(saved, saved.with_name("run.html")) == 1
    assert "not a plain file" in capsys.readouterr().err


@posix_only
def test_the_trace_itself_is_never_replaced(saved, capsys):
    plain, link = saved.with_name("run.json"), saved.with_name("link.html")
    plain.write_bytes(gzip.decompress(saved.read_bytes()))
    link.symlink_to(plain)
    before = contents(saved.parent)
    assert [export(plain, plain), export(plain, link)] == [1, 1]
    assert capsys.readouterr().err.count("it is the trace itself") == 2
    assert contents(saved.parent) == before


@pytest.mark.parametrize("name", ["other.json", "other.html"])
@pytest.mark.parametrize("form", ["packed", "plain", "a profiler's"])
def test_nor_is_any_other_trace(saved, name, form, capsys):
    other = saved.with_name(name)
    real_trace("copies").save(other)
    if form != "packed":
        plain = gzip.decompress(other.read_bytes())
        other.write_bytes(plain if form == "plain" else b'{"traceEvents": []}')
    before = contents(saved.parent)
    assert export(saved, other) == 1
    assert "may be a saved trace" in capsys.readouterr().err
    assert contents(saved.parent) == before


def test_an_unreadable_trace_leaves_the_old_export(saved, capsys):
    output = saved.with_name("run.html")
    output.write_text("old")
    assert export(saved.with_name("missing.json.gz"), output) == 1
    assert "Cannot read" in capsys.readouterr().err
    assert output.read_text() == "old"


@each_form
def test_a_full_disk_leaves_the_old_export(saved, ending, capsys):
    output = saved.with_name(f"shared{ending}")
    export(saved, output)
    before = contents(saved.parent)
    with disk_full_after(1000):
        assert export(saved, output) == 1
    assert "The file that was there is unchanged" in capsys.readouterr().err
    assert contents(saved.parent) == before


@posix_only
def test_a_files_name_cannot_steer_the_terminal(saved, capsys):
    assert export(saved, saved.with_name("\x1b[2J.json")) == 0
    assert export(saved, saved.with_name("\x1b[2J.txt")) == 1
    assert "".join(capsys.readouterr()).count(r"\x1b[2J") == 2


def texts_in(value):
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from texts_in(part)
    elif isinstance(value, str):
        yield value


def test_names_stay_text_in_the_chrome_trace():
    texts = list(texts_in(json.loads(exported(hostile_trace(), ".json", ""))))
    assert all(map(str.isprintable, texts))
    pieces = "title card note label span op array line file api why thread0"
    for piece in pieces.split():
        assert any(piece + SHOWN in text for text in texts), piece


@pytest.mark.filterwarnings("error")
def test_names_stay_text_in_the_svg():
    parser = ElementTree.XMLParser(target=ElementTree.TreeBuilder(insert_comments=True))
    root = ElementTree.fromstring(exported(hostile_trace(), ".svg", ""), parser)
    assert not {f"{SVG}script", f"{SVG}img"} & {node.tag for node in root.iter()}
    # Each piece of text is drawn as outlines, after a comment that holds it.
    drawn = " ".join(node.text for node in root.iter(ElementTree.Comment))
    escaped = SHOWN.replace("<", "&lt;").replace(">", "&gt;")
    for piece in ("title", "card", "note", "label", "span", "op", "array", "line"):
        assert piece + escaped in drawn, piece
    assert f"title{SHOWN}" in "".join(root.find(f"{SVG}metadata").itertext())


@pytest.mark.filterwarnings("error")
def test_names_stay_text_in_the_png():
    description = Image.open(io.BytesIO(exported(hostile_trace(), ".png", ""))).text["Description"]
    assert f"title{SHOWN}" in description
    assert all(map(str.isprintable, description.split("\n")))


@each_form
def test_a_profilers_trace_is_exported_as_imported(tmp_path, ending):
    output = tmp_path / f"shared{ending}"
    assert export(ROOT / "tests" / "data" / "torch_traces" / "streams.json.gz", output) == 0
    assert b"imported from a run on NVIDIA" in output.read_bytes()


def test_loading_a_chrome_export_says_what_it_is(saved):
    export(saved, saved.with_name("shared.json"))
    with pytest.raises(sw.SyncWidgetsError, match="is an export"):
        sw.load(saved.with_name("shared.json"))
