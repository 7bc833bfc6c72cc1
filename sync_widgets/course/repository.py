"""A course's repository on GitHub: its URL as people paste it, and the links that open it."""

import re
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

from sync_widgets.common.errors import SyncWidgetsError
from sync_widgets.common.formatting import shortened

_URL = re.compile(
    r"(?:[a-z+]+://)?(?:[^/@]*@)?(?P<host>[^/:@]*)(?::\d+(?=/))?[:/]*(?P<path>[^?#]*)", re.I
)
_PATH = re.compile(
    r"(?P<owner>[a-z\d][\w-]*)/(?P<name>(?!\.+(?:/|$))[\w.-]+?)(?:\.git)?"
    r"(?:(?:/tree/|/blob/|@)(?P<branch>.+))?",
    re.I | re.ASCII,
)
# It goes into a shell command in each lesson.
_BRANCH = re.compile(r"\w[\w./-]*", re.ASCII)
_EXAMPLE = "https://github.com/OWNER/NAME"


class Repository(NamedTuple):
    owner: str
    name: str
    branch: str

    @property
    def for_pip(self) -> str:
        return f"https://github.com/{self.owner}/{self.name}@{self.branch}"

    def on_colab(self, file: str) -> str:
        place = f"{self.owner}/{self.name}/blob/{quote(self.branch, safe='')}"
        return f"https://colab.research.google.com/github/{place}/{quote(file)}"

    def on_github(self, file: str) -> str:
        return f"https://github.com/{self.owner}/{self.name}/blob/{self.branch}/{quote(file)}"

    def raw(self, file: str) -> str:
        place = f"{self.owner}/{self.name}/{self.branch}"
        return f"https://raw.githubusercontent.com/{place}/{quote(file)}"

    def on_binder(self, file: str) -> str:
        place = f"{self.owner}/{self.name}/{quote(self.branch, safe='')}"
        return f"https://mybinder.org/v2/gh/{place}?urlpath=lab/tree/{quote(file)}"


def repository_at(url: str, clone: Path, default_branch: str) -> Repository:
    """No message repeats the URL, which may hold a token."""
    parts = _URL.match(url.strip().strip("<>\"'"))
    assert parts  # every part is optional
    host = parts["host"].lower().removeprefix("www.")
    if "." not in host.strip("."):
        raise SyncWidgetsError(f"That is no repository's URL. Give one such as {_EXAMPLE}.")
    if host != "github.com":
        raise SyncWidgetsError(
            f"Colab opens only repositories on github.com, and this is on {shortened(host)}."
        )
    found = _PATH.fullmatch(parts["path"].rstrip("/"))
    if not found:
        raise SyncWidgetsError(
            f"That page of GitHub is no repository. Give {_EXAMPLE}, or {_EXAMPLE}/tree/BRANCH."
        )
    branch = _without_file(unquote(found["branch"] or ""), clone) or default_branch
    if not _BRANCH.fullmatch(branch):
        raise SyncWidgetsError(
            f"The branch {shortened(repr(branch))} cannot go into the links. "
            "Use one with only letters, digits and . _ - / in its name."
        )
    return Repository(found["owner"], found["name"], branch)


def _without_file(place: str, clone: Path) -> str:
    """In `main/notebooks` and `term/2` alike, only the clone's files show where the branch ends."""
    first, *rest = place.split("/")
    files = {each.name for each in clone.iterdir()}
    end = next((number for number, part in enumerate(rest) if part in files), len(rest))
    return "/".join([first, *rest[:end]])
