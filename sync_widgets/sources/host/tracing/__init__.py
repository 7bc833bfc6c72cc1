"""Delivers the line, return and exception events of chosen frames, as `sys.settrace` would."""

import sys

if sys.version_info >= (3, 12):
    from sync_widgets.sources.host.tracing.by_monitoring import Tracer, trace_of
else:
    from sync_widgets.sources.host.tracing.by_settrace import Tracer, trace_of

__all__ = ["Tracer", "trace_of"]
