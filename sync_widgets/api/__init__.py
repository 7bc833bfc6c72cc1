"""The public API below the widgets: capture, load, Trace, WhatIf and isolated."""
