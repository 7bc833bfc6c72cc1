"""One module for each kind of finding. To add one, write its module and list it here."""

from sync_widgets.analysis.findings.rules import (
    default_stream_barrier,
    device_wide_sync,
    hidden_sync,
    inside_kernel,
    late_error,
    launch_bound,
    needless_sync,
    pageable_copy,
    race,
    unsynced_timer,
)
from sync_widgets.trace.records import Run

# From wrong results to wasted time, which is the order that findings are listed in.
RULES = (
    late_error.RULE,
    inside_kernel.RULE,
    race.RULE,
    unsynced_timer.RULE,
    hidden_sync.RULE,
    device_wide_sync.RULE,
    needless_sync.RULE,
    pageable_copy.RULE,
    default_stream_barrier.RULE,
    launch_bound.RULE,
)

RULE_OF = {kind: rule for rule in RULES for kind in rule.kinds}
KINDS = tuple(RULE_OF)


def possible_kinds(run: Run) -> list[str]:
    """Those that an imported trace, or one without checks, holds enough for."""
    return [kind for kind, rule in RULE_OF.items() if rule.can_find_in(run)]
