"""Cuts long names to fit a row."""

from sync_widgets.view.markup import as_code

_LONGEST = 56
_HEAD = 24


def code(name: str) -> str:
    return as_code(_cut(name, _LONGEST))


def told_apart(names: list[str]) -> list[str]:
    """Distinct names that start alike show the place where they differ."""
    shown = []
    for name in names:
        shared = (_length_in_common(name, other) for other in names if other != name)
        differs = max(shared, default=0)
        if len(name) <= _LONGEST or differs < _LONGEST - 1:
            shown.append(_cut(name, _LONGEST))
        else:
            word = max(name.rfind("_", 0, differs) + 1, differs - _HEAD // 2)
            shown.append(f"{name[:_HEAD]}…{_cut(name[word:], _LONGEST - _HEAD - 1)}")
    return [f"{text} ({n})" if shown.count(text) > 1 else text for n, text in enumerate(shown, 1)]


def _length_in_common(name: str, other: str) -> int:
    unequal = (place for place, (a, b) in enumerate(zip(name, other, strict=False)) if a != b)
    return next(unequal, min(len(name), len(other)))


def _cut(name: str, most: int) -> str:
    return name if len(name) <= most else f"{name[: most - 1]}…"
