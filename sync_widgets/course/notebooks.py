"""Executes and records lesson notebooks."""

import atexit
import os
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path

import nbformat
from jupyter_client.kernelspec import NoSuchKernel
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, DeadKernelError
from traitlets.config import Config

from sync_widgets.common.atomic_write import write_atomically, write_together
from sync_widgets.common.errors import SyncWidgetsError
from sync_widgets.common.formatting import printable, shortened, without_colours
from sync_widgets.course import locations
from sync_widgets.course.mode import MODE
from sync_widgets.course.recorded_edits import edited_cells
from sync_widgets.course.replay.experiment import RECORD_INTO
from sync_widgets.course.replay.without_gpu import RECORDINGS_ONLY

_WIDGET = "application/vnd.jupyter.widget-view+json"
_CELL_SECONDS = 600


def read(path: Path) -> nbformat.NotebookNode:
    try:
        notebook: nbformat.NotebookNode = nbformat.reads(path.read_text("utf-8-sig"), as_version=4)
    except OSError as error:
        raise SyncWidgetsError(printable(f"Cannot read {path}: {error.strerror}.")) from error
    except MemoryError:
        raise
    except Exception as error:  # nbformat trips over malformed notebooks in many ways
        message = f"{path} is not a Jupyter notebook ({shortened(repr(error))})."
        raise SyncWidgetsError(printable(message)) from error
    return notebook


def write(path: Path, notebook: nbformat.NotebookNode) -> None:
    write_atomically(path, f"{nbformat.writes(notebook)}\n".encode())


def cells_to_run(notebook: nbformat.NotebookNode) -> int:
    return sum(cell.cell_type == "code" and bool(cell.source.strip()) for cell in notebook.cells)


def execute(
    path: Path,
    mode: str,
    record_into: str = "",
    on_cell: Callable[[], object] = lambda: None,
    env: dict[str, str] | None = None,
) -> nbformat.NotebookNode:
    """Runs the notebook in a fresh kernel. The result keeps the stills and none of the widgets."""
    notebook = read(path)
    own_cells = len(notebook.cells)
    if record_into:
        notebook.cells += list(edited_cells(notebook))
    client = NotebookClient(
        notebook,
        kernel_name="python3",
        timeout=_CELL_SECONDS,
        record_timing=False,
        store_widget_state=False,
        coalesce_streams=True,
        on_cell_executed=lambda cell_index, **_: cell_index < own_cells and on_cell(),
        # Else ipykernel prints a warning at every start.
        config=Config({"KernelManager": {"transport_encryption": "auto"}}),
    )
    settings = {MODE: mode, RECORD_INTO: record_into, RECORDINGS_ONLY: "1" * (mode == "replay")}
    try:
        with warnings.catch_warnings():
            # On Windows, pyzmq announces a workaround that needs nothing of the user.
            warnings.filterwarnings("ignore", "Proactor event loop", RuntimeWarning)
            client.execute(cwd=path.parent, env=os.environ | settings | (env or {}))
    except (CellExecutionError, DeadKernelError, TimeoutError) as error:
        traceback = without_colours(str(error))
        raise SyncWidgetsError(f"{path} failed in {mode} mode: {traceback}") from error
    except (RuntimeError, OSError, NoSuchKernel) as error:
        atexit.unregister(client._cleanup_kernel)  # nbclient leaves it behind, and it then fails
        raise SyncWidgetsError(f"Jupyter's kernel python3 did not start: {error}") from error
    notebook.metadata.pop("widgets", None)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [out for out in cell.outputs if _WIDGET not in out.get("data", ())]
    return notebook


def record(path: Path, on_cell: Callable[[], object] = lambda: None) -> list[Path]:
    """Replaces the notebook's recordings, but only once all of it has run."""
    folder = locations.recordings_beside(path.parent) / path.stem
    with tempfile.TemporaryDirectory() as scratch:
        execute(path, "live", record_into=scratch, on_cell=on_cell)
        fresh = {folder / file.name: file.read_bytes() for file in Path(scratch).iterdir()}
    if not fresh:
        raise SyncWidgetsError(f"{path} calls no @sw.experiment, so there is nothing to record.")
    folder.mkdir(parents=True, exist_ok=True)
    write_together(fresh)
    for stale in set(folder.glob(f"*-{'[0-9a-f]' * 12}.json.gz")) - fresh.keys():
        stale.unlink()
    return sorted(fresh)
