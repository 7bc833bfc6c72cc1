"""`make test` gets npm and Chromium, or says how. Scripts stand in for the system's programs."""

import shutil
import subprocess

import pytest

from tests.helpers.platforms import linux_only
from tests.helpers.support import ROOT

pytestmark = linux_only

APT_THAT_INSTALLS = """
for word in "$@"; do
  case $word in npm|chromium) cp "$PATH/working" "$PATH/$word" ;; esac
done
"""


@pytest.fixture
def run(tmp_path):
    for name in ("sh", "sed", "grep", "cp"):
        (tmp_path / name).symlink_to(shutil.which(name))

    def run(*command, user=0, system="debian", env=(), **programs):
        (tmp_path / "os-release").write_text(f"ID={system}\n")
        for name, script in {"id": f"echo {user}", "working": "", **programs}.items():
            program = tmp_path / name.replace("_", "-")
            program.write_text(f"#!/bin/sh\n{script}\n")
            program.chmod(0o755)
        env = {"PATH": str(tmp_path), "OS_RELEASE": str(tmp_path / "os-release"), **dict(env)}
        command = command or ("sh", ".ci/install-tools", "npm", "chromium")
        return subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)

    return run


@pytest.mark.parametrize("browser", ["chromium", "chromium_browser", "google_chrome"])
def test_nothing_happens_where_both_are_there(run, browser):
    done = run(npm="", apt_get="exit 9", **{browser: ""})
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_the_browser_may_be_named(run, tmp_path):
    assert run(npm="", env={"CHROMIUM": str(tmp_path / "working")}).returncode == 0


@pytest.mark.parametrize("user", [0, 1000])
def test_root_and_sudo_without_a_password_install_them(run, tmp_path, user):
    done = run(user=user, apt_get=APT_THAT_INSTALLS, sudo='[ "$1" = -n ] || "$@"')
    assert done.returncode == 0
    assert (tmp_path / "npm").exists()
    assert (tmp_path / "chromium").exists()


@pytest.mark.parametrize(
    ("machine", "ending"),
    [
        ({"user": 1000, "apt_get": APT_THAT_INSTALLS, "sudo": "exit 1"}, "fonts-dejavu-core"),
        ({"apt_get": "exit 100", "chromium": ""}, "--no-install-recommends npm"),
        ({"apt_get": "", "system": "ubuntu", "chromium_browser": "exit 1"}, "fonts-dejavu-core"),
        ({"user": 1000, "dnf": ""}, "sudo dnf install npm chromium"),
    ],
    ids=["needs a password", "apt fails", "only a snap", "no apt"],
)
def test_otherwise_one_command_is_printed(run, tmp_path, machine, ending):
    done = run(**machine)
    (command,) = (line for line in done.stderr.splitlines() if line.startswith("  "))
    assert (done.returncode, (tmp_path / "npm").exists()) == (1, False)
    assert command.endswith(ending)
    assert ("google-chrome" in command) == ("system" in machine)


def test_make_test_stops_before_it_builds_or_tests_anything(run):
    done = run(shutil.which("make"), "test", dnf="")
    assert done.returncode != 0
    assert done.stdout == ""
    assert "dnf install npm chromium" in done.stderr
