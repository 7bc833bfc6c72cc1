"""Has JupyterLab load custom/custom.css. Jupyter runs this file, as it does any configuration."""

from pathlib import Path

c = get_config()  # type: ignore[name-defined]  # noqa: F821 (Jupyter provides it)

c.LabApp.custom_css = True
c.ServerApp.tornado_settings.update(
    {"static_custom_path": [str(Path(__file__).with_name("custom"))]}
)
