"""`sync-widgets run`, with a real log standing in for the GPU."""

import subprocess
import sys
import textwrap

import pytest

import sync_widgets as sw
from sync_widgets.cli.main import main
from sync_widgets.cli.run import split_arguments
from tests.helpers.platforms import posix_only
from tests.helpers.support import ROOT

LAUNCHER = f"""
import contextlib, pathlib, sys
sys.path[1:1] = [{str(ROOT)!r}]
from tests.helpers.support import CASE_LOGS, raw_log
from sync_widgets.sources.cupti import control, interrupts
from sync_widgets.cli.main import main

@contextlib.contextmanager
def capturing(owner, on_finish, checks):
    try:
        with interrupts.deferred_inside():
            yield
    finally:
        pathlib.Path(__file__).with_name("capture-ended").touch()
        on_finish(raw_log("TwoBlockingStreams.broken", CASE_LOGS))

control.capturing = capturing
sys.exit(main())
"""

SCRIPTS = {
    "surroundings": """
        import pickle, sys, __main__, neighbour
        class Mine: pass
        print(sys.argv, __name__, __file__, sys.path[0], __package__, __spec__, __doc__)
        print(vars(__main__) is globals(), pickle.loads(pickle.dumps(Mine())).__class__)
    """,
    "exception": """
        import os
        def fail():
            raise KeyError("mine")
        os.chdir("code")
        try:
            fail()
        except KeyError as error:
            raise ValueError("also mine") from error
    """,
    "syntax error": "print(1",
    "exit status": "import sys; sys.exit(7)",
    "exit message": "raise SystemExit('no input')",
    "own help": "import argparse; argparse.ArgumentParser().parse_args()",
    "replaced streams": """
        import io, sys
        print("before")
        sys.stdout.close()
        sys.stderr = io.StringIO()
    """,
    "threads outlive it": """
        import os, pickle, threading
        from concurrent.futures import ThreadPoolExecutor
        class Mine: pass
        def late():
            threading.main_thread().join()
            print(pickle.dumps(Mine()), os.path.exists("capture-ended"))
        pool = ThreadPoolExecutor()
        pool.submit(int).result()
        threading.Thread(target=late).start()
    """,
    "spawned process": """
        import multiprocessing
        def double(x):
            return 2 * x
        if __name__ == "__main__":
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                print(pool.map(double, [1, 2]))
    """,
    "out of memory": "def greedy():\n    bytearray(2**60)\ngreedy()",
    "latin-1": "# coding: latin-1\r\nprint(ascii('\xe9'))\r\n",
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "launcher.py").write_text(LAUNCHER, "utf-8")
    (tmp_path / "code").mkdir()
    (tmp_path / "code/neighbour.py").touch()
    (tmp_path / "code/script.py").write_text("open('ran', 'w')")
    return tmp_path


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, timeout=120)


@pytest.mark.slow
@pytest.mark.parametrize("name", SCRIPTS)
def test_a_script_behaves_as_under_python_and_leaves_a_trace(folder, name):
    (folder / "code/script.py").write_bytes(textwrap.dedent(SCRIPTS[name]).encode("latin-1"))
    command = ["code/script.py", "two words", "--help"]
    plain, captured = python(*command), python("launcher.py", "run", *command)
    assert (captured.returncode, captured.stdout) == (plain.returncode, plain.stdout)
    assert captured.stderr.startswith(f"{plain.stderr}\n{' '.join(command)}\n")
    assert "\nrace\n" in captured.stderr
    assert sw.load(folder / "run.json.gz").ops


def test_ctrl_c_shows_only_the_script_and_leaves_a_trace(folder):
    (folder / "code/script.py").write_text("import signal\nsignal.raise_signal(signal.SIGINT)")
    plain, captured = python("code/script.py"), python("launcher.py", "run", "code/script.py")
    assert captured.returncode == 130
    assert captured.stderr.startswith(plain.stderr)
    assert sw.load("run.json.gz").ops


@pytest.mark.parametrize(("own_status", "status"), [(0, 3), (7, 7)])
def test_findings_fail_a_run_unless_the_script_failed_first(folder, own_status, status):
    (folder / "code/script.py").write_text(f"raise SystemExit({own_status})")
    (folder / "mine.json.gz").write_text("an older trace")
    done = python("launcher.py", "run", "code/script.py", "-o", "mine.json.gz", "--fail-on=race")
    assert done.returncode == status
    assert sw.load("mine.json.gz").ops


@posix_only
def test_a_full_disk_leaves_the_old_trace_and_still_gives_the_report(folder):
    script = """
        import io, resource, sys
        sys.dont_write_bytecode, sys.stderr = True, io.StringIO()
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
    """
    (folder / "code/script.py").write_text(textwrap.dedent(script))
    (folder / "run.json.gz").write_text("an older trace")
    done = python("launcher.py", "run", "code/script.py")
    assert done.returncode == 1
    assert "\nrace\n" in done.stderr
    assert done.stderr.endswith("File too large. The file that was there is unchanged.\n")
    assert (folder / "run.json.gz").read_text() == "an older trace"


@pytest.mark.parametrize(
    ("typed", "ours", "theirs"),
    [
        ("-o t.gz s.py a -h", "-o t.gz s.py", "a -h"),
        ("s.py --size 3 -o t.gz", "s.py -o t.gz", "--size 3"),
        ("s.py -opt --output x --fail", "s.py", "-opt --output x --fail"),
        ("s.py a -o t.gz -- -o x.png -- b", "s.py -o t.gz", "a -o x.png -- b"),
        ("--fail-on any -- s.py -o x.png", "--fail-on any -- s.py", "-o x.png"),
        ("--help", "--help", ""),
    ],
)
def test_arguments_go_to_their_owner(typed, ours, theirs):
    assert split_arguments(typed.split()) == (ours.split(), theirs.split())


def test_a_second_output_is_refused_with_the_way_to_pass_it_on(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["run", "-o", "run.json.gz", "script.py", "-o", "picture.png"])
    assert "after `--`" in capsys.readouterr().err


@pytest.mark.usefixtures("no_driver")
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("code/script.py", "no NVIDIA driver"),
        ("code/scrip.py", "Cannot read code/scrip.py"),
        ("code/script.py -o missing/run.json.gz", "No such file"),
        ("code/script.py -o code", "not a plain file"),
        ("code/script.py -o new/", "not a plain file"),
        ("code/script.py -o code/../code/script.py", "it is the script"),
        pytest.param("code/script.py -o link.json.gz", "it is the script", marks=posix_only),
        ("code/script.py -o launcher.py", "not named like a trace"),
    ],
)
def test_what_cannot_work_stops_before_the_script_runs(folder, capsys, arguments, message):
    if "link" in arguments:
        (folder / "link.json.gz").symlink_to("code/script.py")
    files = set(folder.rglob("*"))
    assert main(["run", *arguments.split()]) == 1
    assert message in capsys.readouterr().err
    assert set(folder.rglob("*")) == files
