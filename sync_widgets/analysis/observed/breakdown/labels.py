"""Finds a label by its name."""

import collections
import difflib
import string

from sync_widgets.common.formatting import counted, listed, shortened
from sync_widgets.trace.records import Op, Run

_MOST_NAMED = 6
_BEFORE_A_NUMBER = " #:=_-"


def labels_by_name(run: Run) -> dict[str, list[Op]]:
    """Loops number their labels, so `Step` also stands for `Step#1` and for `Step 2`."""
    by_name = collections.defaultdict(list)
    for op in run.ops:
        if op.kind == "label":
            without_number = op.name.rstrip(string.digits)
            stem = without_number.rstrip(_BEFORE_A_NUMBER)
            if stem and stem != without_number != op.name:
                by_name[stem].append(op)
            by_name[op.name].append(op)
    return dict(by_name)


def occurrences(run: Run, name: str, occurrence: int | None) -> list[Op]:
    by_name = labels_by_name(run)
    if name not in by_name:
        raise ValueError(f"There is no label {_quoted(name)}. {_suggestion(name, list(by_name))}")
    found = by_name[name]
    if occurrence is None:
        return found
    if not -len(found) <= occurrence < len(found):
        raise ValueError(
            f"The label {_quoted(name)} occurs {counted(len(found), 'time')}, counted from 0, "
            f"so it has no occurrence {occurrence}."
        )
    return [found[occurrence]]


def _suggestion(name: str, names: list[str]) -> str:
    if not names:
        return "This trace has none: name a span with `with sw.label(...)`, or an NVTX range."
    folded = {shortened(each).casefold(): each for each in names}
    wanted = shortened(name).casefold()
    near = [each for each in folded if wanted in each] or difflib.get_close_matches(wanted, folded)
    if near:
        return f"Did you mean {' or '.join(_quoted(folded[each]) for each in near[:3])}?"
    return f"The trace has {listed(map(_quoted, names), _MOST_NAMED)}."


def _quoted(name: str) -> str:
    return repr(shortened(name))
