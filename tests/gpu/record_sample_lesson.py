"""Records the guide's sample lesson again, on a GPU: python -m tests.gpu.record_sample_lesson"""

import shutil
import tempfile
from pathlib import Path

from sync_widgets.course import notebooks
from tests.helpers.sample_lesson import RECORDINGS, opening_cells, write_lesson

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        files = notebooks.record(write_lesson(Path(folder), opening_cells()))
        shutil.rmtree(RECORDINGS, ignore_errors=True)
        shutil.copytree(files[0].parent, RECORDINGS)
