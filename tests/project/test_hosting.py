"""What can be checked of the recipes with no hub, container or root."""

import os
import runpy
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml
from traitlets.config import Config

from tests.helpers.support import ROOT

HOSTING = ROOT / "hosting"


def on_one_machine():
    config = Config()
    runpy.run_path(HOSTING / "jupyterhub_config.py", {"get_config": lambda: config})
    return config.Spawner.cmd, config.Spawner.default_url


def on_kubernetes():
    learner = yaml.safe_load((HOSTING / "kubernetes.yaml").read_text("utf-8"))["singleuser"]
    return learner["cmd"], learner["defaultUrl"]


@pytest.mark.slow
@pytest.mark.parametrize("recipe", [on_one_machine, on_kubernetes])
def test_the_lesson_that_a_hub_opens_is_there_when_the_server_starts(recipe, tmp_path):
    command, url = recipe()
    server = tmp_path / "jupyterhub-singleuser"
    server.write_text(f"#!/bin/sh\nexec cat {url.removeprefix('/lab/tree/')}\n")
    server.chmod(0o755)
    path = f"{tmp_path}:{Path(sys.executable).parent}:{os.defpath}"
    printed = subprocess.check_output(command, cwd=tmp_path, env=os.environ | {"PATH": path})
    assert b"Start here" in printed


def test_the_container_is_given_all_that_the_wheel_is_built_from():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    wheel = settings["tool"]["hatch"]["build"]["targets"]["wheel"]
    needed = {settings["project"]["readme"], *wheel["packages"], *wheel["force-include"]}
    assert {f"!{name}" for name in needed} <= set((ROOT / ".dockerignore").read_text().split())


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ([], "name the accounts"),
        (["Ada"], "'Ada' must be"),
        (["--system"], "'--system' must be"),
        (["ada:secret"], "'ada:secret' must be"),
        (["a-new-learner", "root"], "root already has an account"),
    ],
)
def test_a_bad_name_stops_add_learners_before_it_makes_any_account(tmp_path, names, cause):
    for tool in ("groupadd", "useradd", "chpasswd"):  # so that not even a failure makes one
        (tmp_path / tool).write_text(f"#!/bin/sh\necho {tool}\n")
        (tmp_path / tool).chmod(0o755)
    env = {"PATH": f"{tmp_path}:{os.defpath}"}
    done = subprocess.run(
        [HOSTING / "add-learners", *names], env=env, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (1, "")
    assert cause in done.stderr
