"""Runs `sync-widgets doctor` as users do, on a machine that a test has altered."""

import json
import os
import subprocess
import sys

from tests.helpers.support import ROOT


def pretend_installed(folder, **versions):
    for name, version in versions.items():
        info = folder / f"{name}-{version}.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n")


def doctor(folder, *options, under=(), **env):
    """`folder` comes first on Python's path, and hides the servers that are really running."""
    paths = os.pathsep.join(filter(None, [str(folder), str(ROOT), os.environ.get("PYTHONPATH")]))
    return subprocess.run(
        [*under, sys.executable, "-m", "sync_widgets", "doctor", *options],
        capture_output=True,
        text=True,
        cwd=folder,
        env=os.environ | {"PYTHONPATH": paths, "JUPYTER_RUNTIME_DIR": str(folder)} | env,
        timeout=500,
    )


def examined(folder, **how):
    """The exit status, the document, and its checks by name."""
    done = doctor(folder, "--json", **how)
    assert done.stdout, done.stderr
    document = json.loads(done.stdout)
    return done.returncode, document, {check["name"]: check for check in document["checks"]}
