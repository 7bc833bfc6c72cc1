"""A real server, started as `make lab` starts it: with no environment activated."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import time
import urllib.error
import urllib.request

import pytest

pytestmark = pytest.mark.slow

AS_ROOT = "import os, sys; os.geteuid = lambda: 0; from sync_widgets.cli.main import main; main()"
PATIENCE_S = 120
OPTIONS = (
    *("--no-browser", "--ip=127.0.0.1", "--port=0"),
    "--IdentityProvider.token=",  # as some GPU containers are set up
)


def eventually(attempt, log):
    deadline = time.monotonic() + PATIENCE_S
    while time.monotonic() < deadline:
        with contextlib.suppress(OSError, ValueError):
            if found := attempt():
                return found
        time.sleep(0.1)
    raise AssertionError(log.read_text())


def ask(server, path, token="", body=None):
    request = urllib.request.Request(server["url"] + path, body)
    request.add_header("Authorization", f"token {token}")
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
        return json.load(reply)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    home = tmp_path_factory.mktemp("root")
    env = {name: value for name, value in os.environ.items() if not name.startswith("JUPYTER")}
    env |= {"HOME": str(home), "JUPYTER_RUNTIME_DIR": str(home), "PATH": os.defpath}
    env["SHELL"] = shutil.which("bash")
    command = [sys.executable, "-c", AS_ROOT, "lab", "--", *OPTIONS]
    with (home / "log").open("w") as log:
        process = subprocess.Popen(command, cwd=home, env=env, stdout=log, stderr=log)

    def started():
        info = json.loads((home / f"jpserver-{process.pid}.json").read_text())
        return ask(info, "api") and info

    try:
        yield eventually(started, home / "log") | {"home": home}
    finally:
        process.terminate()
        process.wait(PATIENCE_S)


def test_it_starts_as_root_and_asks_for_the_token_that_it_prints(server):
    with pytest.raises(urllib.error.HTTPError, match="403"):
        ask(server, "api/contents")
    assert ask(server, "api/contents/00_start_here.ipynb", server["token"])["type"] == "notebook"
    assert f"token={server['token']}" in (server["home"] / "log").read_text()


def test_a_terminal_finds_the_command(server):
    import websocket

    name = ask(server, "api/terminals", server["token"], b"{}")["name"]
    url = f"{server['url'].replace('http', 'ws')}terminals/websocket/{name}?token={server['token']}"
    found = server["home"] / "found"
    with contextlib.closing(websocket.create_connection(url, http_no_proxy=["*"])) as terminal:
        terminal.send(json.dumps(["stdin", f"echo :$(command -v sync-widgets) > '{found}'\n"]))
        printed = eventually(found.read_text, server["home"] / "log")
    assert printed == f":{sysconfig.get_path('scripts')}/sync-widgets\n"
