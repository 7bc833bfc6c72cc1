"""The search for overlapping regions against trying every pair."""

import itertools
from random import Random

from sync_widgets.analysis.happens_before.may_alias import Users, overlapping
from sync_widgets.trace.regions import Region
from tests.helpers.branches import must_reach, reached

ROW = 256


def column(random):
    steps = [(random.randint(2, 6), ROW), (random.randint(1, 2), random.choice([8, 3 * ROW]))]
    return Region.of(random.randrange(2 * ROW), random.randint(1, 6), steps)


def stretch(random):
    return Region(random.randrange(6 * ROW), random.choice([0, 4, 40, 2 * ROW]))


def assert_agrees_with_every_pair(random):
    kinds = [column] * random.choice([0, 40]) + [stretch] * random.choice([3, 30])
    regions = [kind(random) for kind in kinds]
    users = [Users(random.randint(-1, 2), random.random() < 0.3) for _ in regions]
    expected = [
        [one, other]
        for one, other in itertools.combinations(range(len(regions)), 2)
        if regions[one].overlaps(regions[other])
        and not (users[one].only_read and users[other].only_read)
        and (
            users[one].only_component != users[other].only_component
            or users[one].only_component == -1
        )
    ]
    assert sorted(sorted(found[:2]) for found in overlapping(regions, users)) == expected
    overlaps = sum(one.overlaps(other) for one, other in itertools.combinations(regions, 2))
    reached(
        among_columns=expected and column in kinds,
        among_stretches=expected and column not in kinds,
        harmless_overlap=overlaps > len(expected),
    )


@must_reach(among_columns=3, among_stretches=1, harmless_overlap=4)
def test_it_finds_each_overlap_whose_users_can_conflict_once():
    for seed in range(20):
        assert_agrees_with_every_pair(Random(seed))
