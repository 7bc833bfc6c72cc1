"""What can be checked of the recipes with no hub, container or root."""

import os
import re
import runpy
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml
from traitlets.config import Config

from sync_widgets.course import locations
from tests.helpers.platforms import linux_only, posix_only
from tests.helpers.support import ROOT

HOSTING = ROOT / "hosting"


def on_one_machine():
    config = Config()
    runpy.run_path(HOSTING / "jupyterhub_config.py", {"get_config": lambda: config})
    return config.Spawner.cmd, config.Spawner.default_url


def on_kubernetes():
    learner = yaml.safe_load((HOSTING / "kubernetes.yaml").read_text("utf-8"))["singleuser"]
    return learner["cmd"], learner["defaultUrl"]


def on_binder():
    script = f'"{ROOT}/.binder/postBuild" && "{ROOT}/.binder/start" jupyterhub-singleuser'
    return ["sh", "-c", script], "my-lessons/00_start_here.ipynb"


@pytest.mark.slow
@pytest.mark.parametrize("recipe", [on_one_machine, on_kubernetes, on_binder])
@posix_only
def test_a_learners_server_starts_with_its_first_lesson_and_the_settings(recipe, tmp_path):
    command, url = recipe()
    server = tmp_path / "jupyterhub-singleuser"
    settings = '"$JUPYTER_CONFIG_PATH"/labconfig/*'
    server.write_text(f"#!/bin/sh\nexec cat {url.removeprefix('/lab/tree/')} {settings}\n")
    server.chmod(0o755)
    path = f"{tmp_path}:{Path(sys.executable).parent}:{os.defpath}"
    printed = subprocess.check_output(command, cwd=tmp_path, env=os.environ | {"PATH": path})
    assert b"Start here" in printed
    assert b'"saveState": true' in printed


def test_the_image_hides_gpus_and_the_chart_leaves_a_learners_card_to_the_cluster():
    image = (HOSTING / "Dockerfile").read_text("utf-8")
    assert re.findall(r"^ENV NVIDIA_VISIBLE_DEVICES=(.*)", image, re.MULTILINE) == ["void"]
    lines = (HOSTING / "kubernetes.yaml").read_text("utf-8").splitlines()
    as_given = yaml.safe_load("\n".join(lines))["singleuser"]
    uncommented = [*lines[:-3], *(line.replace("# ", "", 1) for line in lines[-3:])]
    live = yaml.safe_load("\n".join(uncommented))["singleuser"]
    assert "extraResource" not in as_given
    assert live["extraResource"] == {"limits": {"nvidia.com/gpu": "1"}}
    assert "NVIDIA_VISIBLE_DEVICES" not in live.get("extraEnv", {})  # a pod's own value would win


@posix_only
def test_on_kubernetes_https_and_the_password_come_together_after_the_address(tmp_path):
    values = yaml.safe_load((HOSTING / "kubernetes.yaml").read_text("utf-8"))
    assert values["proxy"]["https"]["enabled"] is False
    assert "SharedPasswordAuthenticator" not in values["hub"]["config"]

    manual = (ROOT / "docs" / "hosting.md").read_text("utf-8")
    recipe = manual.partition("\n## JupyterHub on Kubernetes\n")[2].partition("\n## ")[0]
    stand_ins = [f'{tool}() {{ echo {tool} "$@"; }}' for tool in ("helm", "kubectl", "openssl")]
    script = "\n".join([*stand_ins, *re.findall(r"```sh\n(.*?)```", recipe, re.DOTALL)])
    env = {"HOME": str(tmp_path), "PATH": os.defpath}
    printed = subprocess.check_output(["sh", "-ec", script], env=env, encoding="utf-8")
    first, address, second = printed.splitlines()
    assert "get service proxy-public" in address
    for option in ("--set proxy.https.enabled=true", f"password={tmp_path}/class-password.txt"):
        assert (option in first, option in second) == (False, True)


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
@linux_only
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


def test_the_lessons_settings_leave_the_servers_own_to_the_hub():
    """jupyterhub-singleuser fails to start if `tornado_settings` holds a pending update."""
    config = Config()
    file = locations.JUPYTER_CONFIG / "jupyter_server_config.py"
    runpy.run_path(file, {"get_config": lambda: config})
    assert config == {"LabApp": {"custom_css": True}}
