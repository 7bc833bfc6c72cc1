import ctypes
import gc
import importlib.util
import os
import signal
import sys
from types import SimpleNamespace

import pytest
from hypothesis import settings

from sync_widgets.common.errors import CaptureUnavailableError
from sync_widgets.sources.cupti import availability
from sync_widgets.sources.cupti.availability import require_driver
from tests.helpers.course_replay import replay_course
from tests.helpers.support import ROOT, succeed

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100)
settings.load_profile("seeded")

# A shell starts background jobs with Ctrl-C ignored, and some tests send it.
signal.signal(signal.SIGINT, signal.default_int_handler)

# The tests start hundreds of interpreters. None should compile the package anew, or start threads
# for linear algebra.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def pytest_addoption(parser, pluginmanager):
    if not pluginmanager.has_plugin("xdist"):
        parser.addoption("--dist", help="ignored, since pytest-xdist is not installed")


@pytest.hookimpl(tryfirst=True)  # before -m and xdist read the marks
def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("gpu"):
            item.add_marker(pytest.mark.xdist_group("gpu"))  # sharing a card changes its timelines
        elif {"tab", "new_tab"} & set(item.fixturenames):
            item.add_marker(pytest.mark.xdist_group("lab"))  # one server and one page serve all
        if item.get_closest_marker("gpu") or {"browser", "wheel"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


def pytest_collection_finish():
    try:
        require_driver()  # a live capture looks for kernels among the objects that are not frozen
    except CaptureUnavailableError:
        gc.collect()
        gc.freeze()  # or every full collection goes through all that the test modules imported


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        try:
            require_driver()
        except CaptureUnavailableError as error:
            pytest.skip(error.cause)
        if not importlib.util.find_spec("cupy"):
            pytest.skip("needs the cu13 extra")


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    """Built from the source archive, so that a file missing from either one shows."""
    pytest.importorskip("build")
    folder = tmp_path_factory.mktemp("dist")
    succeed(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="session")
def replayed(wheel, tmp_path_factory):
    """The one replay of the whole course. Mark its tests with `shares_the_replay`."""
    return replay_course(wheel, tmp_path_factory.mktemp("course"))


def _pretend_linux(monkeypatch):
    """Only to the driver check: a library that is imported meanwhile needs the truth."""
    monkeypatch.setattr(availability, "sys", SimpleNamespace(**vars(sys) | {"platform": "linux"}))


@pytest.fixture
def no_driver(monkeypatch):
    """Makes a machine with a GPU look like one without."""
    load = ctypes.CDLL

    def load_all_but_the_driver(name, *args, **kwargs):
        if name == "libcuda.so.1":
            raise OSError(name)
        return load(name, *args, **kwargs)

    _pretend_linux(monkeypatch)
    monkeypatch.setattr(ctypes, "CDLL", load_all_but_the_driver)


@pytest.fixture
def pretend_driver(monkeypatch):
    def install(version=13000, status=0, card="NVIDIA H100", capability=(9, 0)):
        def get_version(pointer):
            pointer._obj.value = version

        def get_attribute(pointer, attribute, _device):
            pointer._obj.value = {75: capability[0], 76: capability[1]}[attribute]

        driver = SimpleNamespace(
            cuDriverGetVersion=get_version,
            cuInit=lambda _: status,
            cuDeviceGetAttribute=get_attribute,
            cuDeviceGetName=lambda name, *_: setattr(name, "value", card.encode()),
        )
        _pretend_linux(monkeypatch)
        monkeypatch.setattr(ctypes, "CDLL", lambda _: driver)

    return install
