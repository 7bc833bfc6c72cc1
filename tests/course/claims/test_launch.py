import re

import numpy as np
import pytest
from exercises import launch

from tests.course.claims import is_near, table
from tests.helpers.support import recorded


def test_the_launch_and_the_kernel():
    (launched,), (synced,) = table("stopwatch").values()
    assert (round(launched, 1), round(synced, -2)) == (0.1, 600)


def test_only_the_host_clock_counts_earlier_work():
    no_wait, waiting, events, cupti = np.ravel(list(table("three_clocks", "0").values()))
    assert table("stopwatch")["after the launch:"][0] < no_wait < cupti / 5
    assert 19 < cupti < events < waiting < 1.2 * cupti
    _, waiting, events, cupti = np.ravel(list(table("three_clocks", "30").values()))
    assert is_near(launch.backlog, waiting)
    assert events == pytest.approx(cupti, abs=0.2)


def test_the_first_launch_compiles():
    first, *later = map(float, re.findall(r"([\d.]+) ms", recorded("first_launches")[0]))
    assert first > 100 * max(later)


def test_a_launch_waits_only_when_the_queue_is_full():
    following, number, slowest = map(float, re.findall(r"\d[\d.]*", recorded("many_launches")[0]))
    assert following < 1 < 300 < slowest
    assert number > 300


def test_only_the_kernels_sync_moves_any_time():
    _, synced, no_upload, no_kernel, no_download = table("three_parts").values()
    assert no_upload == pytest.approx(synced, abs=2)
    assert no_download == pytest.approx(synced, abs=2)
    assert no_kernel == pytest.approx([synced[0], 0, synced[1] + synced[2]], abs=2)


def test_a_coarse_clock_misses_small_copies_that_did_happen():
    _, *rows = table("time_downloads").values()
    assert [coarse > 0 for coarse, _, _ in rows] == [False, False, True]
    assert all(fine > 0 and on_gpu > 0 for _, fine, on_gpu in rows)
