"""How a trace or a what-if draws itself as a cell's value, without importing the widgets.

The widgets are built on this layer, so the package's `__init__` plugs them in.
"""

from collections.abc import Callable

show: Callable[[object], None]
