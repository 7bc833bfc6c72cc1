"""`sw.simulate`: the virtual GPU in place of a real one that is missing or not wanted."""

import sys

from sync_widgets.course import mode


def simulate() -> None:
    """With no usable GPU, CUDA calls in this process go to the virtual GPU from here on.

    SYNC_WIDGETS_MODE=simulate chooses it even beside a real one, and `live` never does.
    """
    if mode.current() != "live" and mode.why_not_live():
        from sync_widgets.sources.virtual.install import switch_on

        switch_on(sys._getframe(1).f_globals)
