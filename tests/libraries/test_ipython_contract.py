"""The undocumented parts of IPython that we use still behave as we expect."""

import json

import pytest

from tests.helpers.support import run_script

# A shell changes its process for good, so one session in another process answers all the tests.
SESSION = """
    import contextlib, io, json, sys
    from IPython.core.interactiveshell import InteractiveShell
    from traitlets.config import Config
    import sync_widgets as sw
    from sync_widgets.api import magic
    from sync_widgets.sources.host.call_sites import describe_line
    from sync_widgets.sources.host.timers import is_timer, timer_name

    config = Config({"HistoryManager": {"hist_file": ":memory:"}})
    shell = InteractiveShell.instance(config=config, colors="nocolor")
    seen = {"timers": []}

    def where():
        frame = sys._getframe(1)
        return describe_line(frame.f_code.co_filename, frame.f_lineno)

    def timed():
        code = sys._getframe(1).f_code
        seen["timers"].append(is_timer(code) and timer_name(code))

    def as_the_magic_does(cell):
        exec(magic._compiled(shell, cell)[0], shell.user_ns)

    def hidden():
        __tracebackhide__ = True
        shown()

    def shown():
        raise KeyError("mine")

    def run(cell):
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            shell.run_cell(cell, store_history=True)
        return printed.getvalue()

    shell.user_ns.update(globals())
    run("pass\\nseen['cell'] = where()")
    run("as_the_magic_does('_ = seen.update(magic=where())')")
    run("%time timed()\\n%time x = timed()\\n%timeit -n1 -r1 timed()")
    seen["error"] = run("raise sw.SyncWidgetsError('the remedy')")
    seen["traceback"] = run("hidden()")
    print(json.dumps(seen))
"""


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    return json.loads(run_script(tmp_path_factory.mktemp("ipython"), SESSION))


def test_a_cell_has_a_name_and_keeps_its_lines(seen):
    assert seen["cell"] == {"file": "Cell In[1]", "line": 2, "text": "seen['cell'] = where()"}


def test_code_that_the_magic_compiles_belongs_to_the_running_cell(seen):
    text = "_ = seen.update(magic=where())"
    assert seen["magic"] == {"file": "Cell In[2]", "line": 2, "text": text}


def test_the_timing_magics_run_code_under_the_names_that_we_know(seen):
    assert seen["timers"] == ["%time", "%time", "%timeit"]


def test_an_error_can_replace_its_traceback(seen):
    assert seen["error"] == "SyncWidgetsError: the remedy\n"


def test_a_frame_can_hide_from_a_traceback(seen):
    assert "skipping hidden 1 frame" in seen["traceback"]
