"""Kernels, streams and events get the names that their author typed."""

import queue
import sys
from pathlib import Path
from types import SimpleNamespace

import IPython
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sync_widgets.libraries.user_code import is_library
from sync_widgets.sources.host.call_sites import describe_line
from sync_widgets.sources.host.variable_names import named_handles
from sync_widgets.sources.rawlog.kernel_names import readable_name
from tests.helpers.branches import must_reach, reached


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        ("_ZN8__main__5sweepB2v1B38cw51cXTLSUwE5ArrayIfLi2E1C7mutable7alignedE", "sweep"),
        ("_ZN8__main__15gr_c3_b6_c3_9feB2v2B4cw51E", "größe"),
        ("_ZN8__main__9add_c3_b6Ev", "add_c3_b6"),
        ("_Z6saxpy2PfS_fi", "saxpy2"),
        ("_ZN2ns6reduceIfEEvPT_", "reduce"),
        ("cupy_greater__float32_float_bool", "cupy_greater"),
        ("my__kernel", "my__kernel"),
    ],
)
def test_kernel_names(symbol, name):
    assert readable_name(symbol) == name


@must_reach(demangled=9, left_whole=30)
@given(st.text("_ZNB0129vabc", min_size=1))
def test_no_symbol_loses_its_name(tail):
    name = readable_name(f"_Z{tail}")
    assert name
    reached(demangled=name != f"_Z{tail}", left_whole=name == f"_Z{tail}")


def test_a_length_too_large_for_an_index_does_not_lose_the_name():
    assert readable_name(f"_ZN{10**19}")


class Queue:
    def __init__(self, handle):
        self.handle = handle


def names_in_caller():
    readers = {Queue: ("stream", lambda queue: queue.handle)}
    return {name: handle for _, handle, name, _ in named_handles([sys._getframe(1)], readers)}


def test_variables_containers_and_attributes_are_searched():
    def user_code(plain, many, table, holder, _private):
        return names_in_caller()

    found = user_code(
        Queue(1), [0, Queue(2)], {"io": Queue(3)}, SimpleNamespace(up=Queue(4)), Queue(5)
    )
    assert found == {"plain": 1, "many[1]": 2, "table['io']": 3, "holder.up": 4}


def test_the_search_runs_none_of_the_users_code():
    class Touchy:
        def __getattribute__(self, name):
            raise AssertionError(name)

        def __repr__(self):
            raise AssertionError("repr")

    def user_code(touchy, keyed, stream):
        return names_in_caller()

    assert user_code(Touchy(), {Touchy(): Queue(1)}, Queue(2)) == {"stream": 2}


@pytest.mark.parametrize(
    ("filename", "module", "expected"),
    [
        ("/opt/extra/ipykernel/iostream.py", "ipykernel.iostream", True),
        ("/opt/extra/llvmlite/binding/ffi.py", "llvmlite.binding.ffi", True),
        ("/env/lib/site-packages/tool/a.py", "tool.a", True),
        ("/env/bin/sync-widgets", "__main__", True),
        ("/env/Scripts/sync-widgets.exe/__main__.py", "__main__", True),
        ("/home/sync-widgets/solver.py", "__main__", False),
        (queue.__file__, "queue", True),
        (f"{Path(queue.__file__).parent}-mine/solver.py", "solver", False),
        ("/home/my-site-packages/solver.py", "solver", False),
    ],
)
def test_a_librarys_files_are_told_from_the_users(filename, module, expected):
    assert is_library(str(Path(filename)), module) == expected


def test_a_shell_that_does_not_name_its_cells_as_on_colab(monkeypatch):
    monkeypatch.setattr(IPython, "get_ipython", lambda: SimpleNamespace(compile=object()))
    assert describe_line("<ipython-input-1-abc>", 2)["file"] == "<ipython-input-1-abc>"
