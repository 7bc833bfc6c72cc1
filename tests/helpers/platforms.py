"""Marks for the tests that cannot run on every operating system."""

import os
import sys

import pytest

posix_only = pytest.mark.skipif(
    os.name != "posix", reason="needs POSIX: its shell, signals, limits, links, file modes or names"
)
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


def skip_module_unless_linux():
    """For a module whose very imports need Linux's C library."""
    if sys.platform != "linux":
        pytest.skip("needs Linux", allow_module_level=True)
