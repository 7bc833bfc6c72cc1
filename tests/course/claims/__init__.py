"""What the lessons' prose says must hold in their recordings. Nothing is timed here."""

import re
import sys

from sync_widgets.analysis.observed.summary import summarise
from sync_widgets.course import locations
from tests.helpers.support import recorded

sys.path.append(str(locations.LESSONS))  # as for a notebook, which imports `exercises`


def summary(*words, call=""):
    return summarise(recorded(*words, call=call)[1]._run)


def kinds(trace):
    return {finding.kind for finding in trace.findings()}


def table(*words, call=""):
    """The numbers in each printed line, by the text before them."""
    rows = (
        re.split(r"\s{2,}", line.strip()) for line in recorded(*words, call=call)[0].splitlines()
    )
    return {name: list(map(float, re.findall(r"\d[\d.]*", " ".join(rest)))) for name, *rest in rows}


def is_near(question, measured):
    """Whether a learner who guessed the measured figure would be told that it is right."""
    return abs(measured - question._answer) <= question._within
