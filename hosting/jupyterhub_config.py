"""JupyterHub for a class on one machine. See docs/hosting.md."""

import os
import sys

c = get_config()  # noqa: F821 (JupyterHub provides it)

# Passwords must not cross a network in the clear: open it up only together with a certificate.
c.JupyterHub.ip = "127.0.0.1"
c.ConfigurableHTTPProxy.command = [f"{sys.prefix}/bin/configurable-http-proxy"]

# Each learner has a Unix account, made by add-learners, and so their own password and files.
c.JupyterHub.authenticator_class = "pam"
c.PAMAuthenticator.allowed_groups = {"sync-widgets"}

c.Spawner.cmd = [
    "sh",
    "-ec",
    """
    sync-widgets lab --no-start
    JUPYTER_CONFIG_PATH=$(sync-widgets lab --jupyter-config) exec jupyterhub-singleuser
    """,
]
c.Spawner.default_url = "/lab/tree/my-lessons/00_start_here.ipynb"
c.Spawner.http_timeout = 180  # a whole class logs in at once
c.Spawner.environment = {
    "PATH": f"{sys.prefix}/bin:/usr/local/cuda/bin:{os.environ['PATH']}",
    "SYNC_WIDGETS_MODE": "auto",  # "replay" keeps the class off the GPU
}
