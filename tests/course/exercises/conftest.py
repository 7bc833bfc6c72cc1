import pytest

from sync_widgets.course.exercises import simulator_process
from tests.helpers.forked_simulator import forking_server


@pytest.fixture(scope="session")
def run_forked_worker():
    with forking_server() as run_worker:
        yield run_worker


@pytest.fixture
def forked_simulator(run_forked_worker, monkeypatch):
    """For tests of verdicts. test_checks.py starts the process as a learner's check does."""
    monkeypatch.setattr(simulator_process, "run_worker", run_forked_worker)
