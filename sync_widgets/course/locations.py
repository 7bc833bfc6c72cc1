"""Where the lessons and their recordings are, in a checkout or in an installed wheel."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
_ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent

LESSONS = _ROOT / "notebooks"
RECORDINGS = _ROOT / "data"
HOMEWORK = _ROOT / "homework"
JUPYTER_CONFIG = _PACKAGE / "course" / "jupyter_config"


def lessons() -> list[Path]:
    return sorted(LESSONS.glob("*.ipynb"))


def recordings_beside(notebook_folder: Path) -> Path:
    is_bundled = notebook_folder.resolve() == LESSONS.resolve()
    return RECORDINGS if is_bundled else notebook_folder / "data"
