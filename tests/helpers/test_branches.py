import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers.branches import must_reach, reached


def over_ten_digits(**minimums):
    @must_reach(**minimums)
    @given(st.sampled_from(range(10)))
    def check(digit):
        reached(small=digit < 3, negative=digit < 0)

    return check


def test_a_branch_that_is_reached_often_enough_passes():
    over_ten_digits(small=3)()


@pytest.mark.parametrize("branch", ["small", "negative", "misspelt"])
def test_a_rare_branch_fails_by_name(branch):
    with pytest.raises(AssertionError, match=rf"reached {branch} \d+ times, of at least 500"):
        over_ten_digits(**{branch: 500})()


def test_one_run_does_not_count_towards_the_next():
    @must_reach(taken=1)
    def check(is_taken):
        reached(taken=is_taken)

    check(True)
    with pytest.raises(AssertionError, match="taken 0 times"):
        check(False)


def test_a_tests_own_failure_is_the_one_reported():
    @must_reach(taken=1)
    def check():
        raise ValueError("its own")

    with pytest.raises(ValueError, match="its own"):
        check()


def test_counting_with_no_minimums_is_an_error():
    with pytest.raises(LookupError, match="must_reach"):
        reached(taken=True)
