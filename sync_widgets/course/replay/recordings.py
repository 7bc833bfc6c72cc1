"""Stores and finds the recorded calls of experiments."""

import inspect
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sync_widgets.common.errors import NoRecordingError, TraceFileError
from sync_widgets.common.formatting import capped, printable, shortened
from sync_widgets.course import locations
from sync_widgets.course.replay import results
from sync_widgets.course.replay.fingerprint import Fingerprint, digest
from sync_widgets.course.replay.renumbering import with_present_cells
from sync_widgets.sources.rawlog.log import RawMachine
from sync_widgets.sources.virtual import switch
from sync_widgets.trace import storage

# Raise this when capture starts to see more, or to see differently. A test then asks for the
# bundled recordings to be taken again. Everyone else's keep replaying.
CAPTURE_VERSION = 3
# Never change this: it is hashed into the file name of every recording that users have stored.
_FIRST_RELEASED_VERSION = 2
_MOST_LISTED = 8


@dataclass(frozen=True)
class Key:
    name: str
    digest: str
    call: str  # as the user would write it
    parts: dict[str, str]  # to name what was edited
    filenames: frozenset[str] = frozenset()  # of its code

    @classmethod
    def of(cls, function: Any, arguments: inspect.BoundArguments) -> "Key":
        fingerprint = Fingerprint()
        code = fingerprint.describe(function.__name__, function)
        values = {name: fingerprint.describe(name, v) for name, v in arguments.arguments.items()}
        shown = ", ".join(f"{name}={_short(v)}" for name, v in arguments.arguments.items())
        return cls(
            name=function.__name__.strip("<>"),
            digest=digest([_FIRST_RELEASED_VERSION, code, values]),
            call=f"{function.__name__}({shown})",
            parts=fingerprint.parts,
            filenames=frozenset(fingerprint.filenames),
        )

    @property
    def filename(self) -> str:
        return f"{self.name}-{self.digest}.json.gz"


@dataclass(frozen=True)
class Recording:
    card: str
    printed: str
    result: Any


def save(folder: Path, key: Key, machine: RawMachine, printed: str, result: Any) -> None:
    document = {
        "capture_version": CAPTURE_VERSION,
        "call": key.call,
        "parts": key.parts,
        "machine": machine,
        "printed": printed,
        "result": results.encode(result),
    }
    storage.write_json(folder / key.filename, document)


def find(key: Key, why_not_live: str, advice: str = "") -> Recording:
    """If none fits, `advice` takes the place of the error's usual remedy."""
    path = next(_files(key.filename), None)
    document = path and _read(path)
    if not path or not document:
        raise NoRecordingError(_why_missing(key, why_not_live, advice).rstrip())
    try:
        printed, stored = with_present_cells(
            [document["printed"], document["result"]], key.filenames
        )
        result = results.decode(stored, str(path))
    except RecursionError:
        raise _damaged(path, "its result is nested too deeply") from None
    except (ValueError, TypeError, OverflowError) as error:
        raise _damaged(path, str(error)) from None
    return Recording(printable(document["machine"]["card"]), printed, result)


def _read(path: Path) -> dict[str, Any] | None:
    """None for one from before the first release, or in a later release's unknown shape."""
    document: dict[str, Any] = storage.read_json(path)
    match document:
        case {"capture_version": int(version)} if version < _FIRST_RELEASED_VERSION:
            return None
        case {
            "capture_version": int(),
            "call": str(),
            "parts": dict(),
            "machine": {"card": str()},
            "printed": str(),
            "result": _,
        }:
            return document
        case {"capture_version": int(version)} if version > CAPTURE_VERSION:
            return None
    raise _damaged(path, "one of its fields is missing or has the wrong type")


def _damaged(path: Path, reason: str) -> TraceFileError:
    remedy = "Copy it again, or run `sync-widgets record` again."
    return TraceFileError(
        printable(f"{path} is a damaged recording: {shortened(reason)}. {remedy}")
    )


def _files(pattern: str) -> Iterator[Path]:
    """A notebook's own recordings come before the bundled ones."""
    for folder in dict.fromkeys([locations.recordings_beside(Path.cwd()), locations.RECORDINGS]):
        yield from sorted(folder.glob(f"[!.]*/{pattern}"))


def _why_missing(key: Key, why_not_live: str, advice: str) -> str:
    def explained(reason: str, remedy: str) -> str:
        why = f"cannot run live ({why_not_live}), and" if why_not_live else "is to be replayed, but"
        opening = printable(f"{key.call} {why}")
        return f"{opening} {reason}." + (f"\n{advice}\n" if advice else remedy)

    others = list(map(_read, _files(f"{key.name}-*.json.gz")))
    current = [other for other in others if other]
    if not current:
        lack = "its recordings come from another release" if others else "it has no recording"
        return explained(lack, " With a GPU, `sync-widgets record NOTEBOOK` makes one.")

    def edited(other: Any) -> list[str]:
        return [name for name, part in key.parts.items() if other["parts"].get(name, part) != part]

    same_call = [other for other in current if other["call"] == key.call]
    names = min(map(edited, same_call or current), key=len)
    if names or same_call:
        what = ", ".join(f"`{name}`" for name in names) or "Its code or input"
        return explained(
            f"its recording no longer fits: {what} changed since it was made",
            " A recording of other code would mislead you. Undo the edit and run those cells "
            f"again, or try your version on a machine with a GPU.{_simulate_advice()}",
        )
    calls = capped(sorted({other["call"] for other in current if not edited(other)}), _MOST_LISTED)
    listed = "".join(f"\n  {printable(shortened(call))}" for call in calls)
    reason = "it was not recorded with these arguments"
    return f"{explained(reason, f'{_simulate_advice()} ')}Recorded:{listed}"


def _simulate_advice() -> str:
    return "" if switch.is_on() else " After `sw.simulate()`, it would run on the virtual GPU."


def _short(value: Any) -> str:
    if type(value) in (tuple, list) and 0 < len(value) <= _MOST_LISTED and callable(value[0]):
        return f"({', '.join(map(_short, value))})"
    text = getattr(value, "__name__", None) or repr(value)
    return text if len(text) <= 40 else f"<{type(value).__name__}>"
