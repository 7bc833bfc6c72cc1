"""Has JupyterLab load custom/custom.css. Jupyter runs this file, as it does any configuration."""

from pathlib import Path

from jupyter_server.serverapp import ServerApp

c = get_config()  # type: ignore[name-defined]  # noqa: F821 (Jupyter provides it)

c.LabApp.custom_css = True
# The path has no option of its own, and `tornado_settings` belongs to JupyterHub and to the host.
if ServerApp.initialized():
    ServerApp.instance().static_custom_path = [str(Path(__file__).with_name("custom"))]
