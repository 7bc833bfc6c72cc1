"""Regions against the sets of bytes that they stand for."""

import itertools

from hypothesis import given, settings
from hypothesis import strategies as st

from sync_widgets.trace.regions import Region
from tests.helpers.branches import must_reach, reached

STEPS = st.lists(st.tuples(st.integers(0, 4), st.integers(-24, 24)), max_size=3)
VIEWS = st.tuples(st.integers(300, 340), st.sampled_from([1, 2, 4, 8]), STEPS)


def bytes_of(address, width, steps):
    offsets = ([index * stride for index in range(count)] for count, stride in steps)
    return {address + sum(parts) for parts in itertools.product(range(width), *offsets)}


@must_reach(empty=10, contiguous=12, strided=6)
@given(VIEWS)
def test_a_region_holds_its_views_bytes_and_ends_after_the_last(view):
    region, expected = Region.of(*view), bytes_of(*view)
    assert bytes_of(*region) == expected
    assert not expected or (region.address, region.end) == (min(expected), max(expected) + 1)
    reached(empty=not expected, contiguous=expected and not region.steps, strided=region.steps)


@must_reach(strided_overlap=80, interleaved=15, apart=90, covers=5)
@settings(max_examples=1000)
@given(VIEWS, VIEWS)
def test_regions_overlap_exactly_when_they_share_a_byte(first, second):
    one, other = Region.of(*first), Region.of(*second)
    assert one.overlaps(other) is bool(bytes_of(*first) & bytes_of(*second))
    assert not one.covers(other) or bytes_of(*first) >= bytes_of(*second)
    spans_meet = max(one.address, other.address) < min(one.end, other.end)
    reached(
        strided_overlap=one.overlaps(other) and (one.steps or other.steps),
        interleaved=spans_meet and not one.overlaps(other),
        apart=one.width and other.width and not spans_meet,
        covers=one.covers(other) and other.width and one != other,
    )


def test_a_matrix_its_transpose_and_its_reverse_are_one_region():
    views = [(1000, [(3, 40), (5, 8)]), (1000, [(5, 8), (3, 40)]), (1080, [(3, -40), (5, 8)])]
    assert {Region.of(address, 4, steps) for address, steps in views} == {
        Region(1000, 4, ((15, 8),))
    }
