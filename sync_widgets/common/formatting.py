"""Formats durations, sizes and untrusted text for people to read."""

import re
import textwrap
from collections.abc import Iterable, Sequence

TIME_UNITS = ((1e9, "s"), (1e6, "ms"), (1e3, "µs"), (1, "ns"))
_SIZE_UNITS = ((1e9, "GB"), (1e6, "MB"), (1e3, "kB"), (1, "bytes"))


def _three_digits(value: float, units: tuple[tuple[float, str], ...]) -> str:
    rounded = float(f"{value:.3g}")  # first, so that 999.9 µs becomes 1 ms
    size, unit = next((pair for pair in units if abs(rounded) >= pair[0]), units[-1])
    return f"{rounded / size:g} {unit}"


def duration_text(ns: float) -> str:
    return _three_digits(ns, TIME_UNITS)


def size_text(size: float) -> str:
    return _three_digits(size, _SIZE_UNITS)


def share_text(part: int, whole: int) -> str:
    share = part / whole if whole else 0
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def cuda_version_text(version: int) -> str:
    return f"{version // 1000}.{version % 1000 // 10}"


def position_text(position: Sequence[int]) -> str:
    return str(tuple(position) if len(position) > 1 else position[0])


def thread_text(block: Sequence[int], thread: Sequence[int]) -> str:
    return f"thread {position_text(thread)} of block {position_text(block)}"


def counted(amount: int | str, noun: str) -> str:
    return f"{amount} {noun}" if str(amount) == "1" else f"{amount} {noun}s"


def listed(items: Iterable[str], most: int = 4) -> str:
    *rest, last = distinct = list(dict.fromkeys(items))
    if len(distinct) > most:
        rest, last = distinct[: most - 1], f"{len(distinct) - most + 1} more"
    return f"{', '.join(rest)} and {last}" if rest else last


def without_colours(text: str) -> str:
    """Drops the escape sequences that colour a terminal's text."""
    return re.sub(r"\x1b\[[0-9;]*m", "", text)


def capped(items: Iterable[str], most: int) -> list[str]:
    """The first `most`, and then an item that counts those left out."""
    every = list(items)
    return every if len(every) <= most else [*every[:most], f"and {len(every) - most} more"]


def shortened(text: str, most: int = 300) -> str:
    """For a message that quotes a file, in which one name may take megabytes."""
    return text if len(text) <= most else f"{text[: most // 2]} ... {text[-most // 2 :]}"


def error_text(error: BaseException, most: int = 300) -> str:
    """Its class and message, on one line."""
    return shortened(" ".join(f"{type(error).__name__}: {error}".split()), most)


def printable(text: str) -> str:
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def wrapped(text: str, width: int, lead: str = "") -> list[str]:
    """Printable lines, which start with `lead` and then with as many spaces."""
    return textwrap.wrap(
        printable(text),
        width=width,
        initial_indent=lead,
        subsequent_indent=" " * len(lead),
        # Names and code must survive being copied.
        break_long_words=False,
        break_on_hyphens=False,
    )
