"""Which library made a call. NumPy stands in for one that is compiled and leaves no frames."""

import sys

import numpy as np
import pytest

from tests.helpers.platforms import skip_module_unless_linux

skip_module_unless_linux()

# ruff: noqa: E402
from sync_widgets.sources.cupti import calling_library as detection


@pytest.fixture(autouse=True)
def libraries(monkeypatch):
    packages = {"numpy": "compiled", "outer": "outer", "inner": "inner"}
    monkeypatch.setattr(detection, "LIBRARY_OF_PACKAGE", packages)
    detection.library_code.cache_clear()
    yield
    detection.library_code.cache_clear()


def through(package):
    return eval("lambda function, *args: function(*args)", {"__name__": f"{package}.module"})


def test_the_library_that_the_user_called_wins_over_one_that_it_calls():
    call = (through("inner"), detection.calling_library, sys._getframe())
    assert through("no_adapter")(through("outer"), *call) == "outer"


def test_a_compiled_library_is_found_on_the_native_stack():
    user = sys._getframe()
    assert np.frompyfunc(lambda _: detection.calling_library(user), 1, 1)(0) == "compiled"


def test_a_call_from_anywhere_else_belongs_to_no_library():
    assert through("no_adapter")(detection.calling_library, sys._getframe()) is None
