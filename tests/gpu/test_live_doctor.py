"""`sync-widgets doctor` on a real card."""

import shutil

import pytest

from tests.helpers.doctor import examined, pretend_installed

pytestmark = pytest.mark.gpu
PROBES = ("numba-kernel", "cupy-kernel", "capture", "cupy-capture")


def test_a_sound_machine_runs_live(tmp_path):
    _, document, checks = examined(tmp_path)
    assert document["lessons"] == "live"
    for name in ("driver", "numba-cuda", "numpy", "cupy", "cupti", *PROBES, "lesson"):
        assert checks[name]["status"] == "ok", checks[name]
    assert checks["lesson"]["detail"].endswith("in live mode")


def test_a_hidden_card_replays(tmp_path):
    status, document, checks = examined(tmp_path, CUDA_VISIBLE_DEVICES="")
    assert (status, document["lessons"], checks["lesson"]["status"]) == (1, "replay", "ok")
    assert "CUDA_VISIBLE_DEVICES" in checks["driver"]["remedy"]


def test_a_numpy_that_is_too_new_replays(tmp_path):
    pretend_installed(tmp_path, numpy="2.5.0")
    _, document, checks = examined(tmp_path)
    assert (document["lessons"], checks["numpy"]["status"]) == ("replay", "failed")
    assert "NumPy 2.5.0" in document["reason"]


def test_a_broken_cupy_is_named_and_fails_the_lessons(tmp_path):
    (tmp_path / "cupy.py").write_text("raise ImportError('libnvrtc is missing')")
    status, document, checks = examined(tmp_path)
    assert (status, document["lessons"]) == (1, "failing")
    assert checks["cupy-kernel"]["detail"] == "ImportError: libnvrtc is missing"
    assert checks["numba-kernel"]["status"] == checks["capture"]["status"] == "ok"
    assert checks["cupy-capture"]["status"] == "failed"


@pytest.mark.skipif(not shutil.which("compute-sanitizer"), reason="needs the CUDA toolkit")
def test_another_profiler_replays(tmp_path):
    sanitizer = ["compute-sanitizer", "--log-file", str(tmp_path / "sanitizer.log")]
    _, document, checks = examined(tmp_path, under=sanitizer)
    assert document["lessons"] == "replay"
    assert "another profiler" in checks["capture"]["detail"]
    assert "without Nsight" in checks["capture"]["remedy"]
