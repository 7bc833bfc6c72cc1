"""Starts JupyterLab with the lessons' settings, even as root, and `sync-widgets` on its PATH."""

import os
import secrets
import shutil
import sysconfig
from typing import Any

import traitlets
from jupyter_server import serverapp
from jupyterlab.labapp import LabApp

from sync_widgets.course import locations


class ServerApp(serverapp.ServerApp):
    """It keeps the name, by which Jupyter's options and settings refer to it."""

    @traitlets.default("terminado_settings")
    def _without_a_login_shell(self) -> dict[str, Any]:
        """Jupyter would often start one, and Debian's /etc/profile then resets the PATH."""
        shell = os.environ.get("SHELL") or shutil.which("bash") or "sh"
        return {"shell_command": [shell]} if os.name == "posix" else {}

    def init_configurables(self) -> None:
        super().init_configurables()
        # Most GPU containers run as root, and some come with authentication switched off.
        if hasattr(os, "geteuid") and os.geteuid() == 0 and not self.allow_root:
            self.allow_root = True
            if not self.identity_provider.auth_enabled:
                self.identity_provider.token = secrets.token_hex(24)
                self.identity_provider.token_generated = True  # so that the URL shows it


def start_jupyterlab(arguments: list[str]) -> None:
    # `make lab` activates no environment, and terminals and kernels inherit ours.
    scripts, path = sysconfig.get_path("scripts"), os.get_exec_path()
    if scripts not in path:
        os.environ["PATH"] = os.pathsep.join([scripts, *path])
    searched = (os.environ.get("JUPYTER_CONFIG_PATH"), str(locations.JUPYTER_CONFIG))
    os.environ["JUPYTER_CONFIG_PATH"] = os.pathsep.join(filter(None, searched))
    LabApp.serverapp_class = ServerApp
    LabApp.launch_instance(arguments)
