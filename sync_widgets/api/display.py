"""The hook through which a Trace or a WhatIf displays itself in a notebook.

This layer may not import the widgets, so the package's `__init__` injects the function.
"""

from collections.abc import Callable

show: Callable[[object], None]
