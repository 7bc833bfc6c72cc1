"""Fails a generated test whose examples seldom reach the cases that it is about.

The examples change with Hypothesis's version, and with the constants that it finds in imported
code. So set a minimum to well under half of the count that `pytest -rP` shows.
"""

import functools
from collections import Counter
from contextvars import ContextVar

_counts = ContextVar("the counts of a test under @must_reach")


def reached(**branches):
    """Counts each branch whose value is true."""
    _counts.get().update({name: int(bool(value)) for name, value in branches.items()})


def must_reach(**minimums):
    """Goes above `@given`, so that one call spans all the examples."""

    def decorate(test):
        @functools.wraps(test)
        def counted(*args, **kwargs):
            counts = Counter()
            token = _counts.set(counts)
            try:
                test(*args, **kwargs)
            finally:
                _counts.reset(token)
            print("Reached:", {name: counts[name] for name in minimums})
            rare = [
                f"{name} {counts[name]} times, of at least {least}"
                for name, least in minimums.items()
                if counts[name] < least
            ]
            assert not rare, f"The examples reached {'; '.join(rare)}."

        return counted

    return decorate
