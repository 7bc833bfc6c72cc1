from exercises import start

from tests.course.claims import is_near, summary
from tests.helpers.support import MS, recorded


def test_the_copies_dwarf_the_kernel():
    upload, kernel, download = (op.end - op.start for op in recorded("three_steps")[1].ops)
    assert 20 * kernel < min(upload, download)
    assert recorded("squares")[1].tolist() == [n * n for n in range(10)]


def test_the_chores_hide_behind_the_kernel():
    assert is_near(start.chores, summary("square_and_do_chores", "False").wall / MS)
    assert summary("square_and_do_chores", "True").wall > 35 * MS
