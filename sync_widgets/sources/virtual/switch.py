"""The virtual GPU's state, as other layers ask for it. Imports nothing, so asking is free."""

users = 0  # `sw.simulate()` counts for good, and a `virtual_gpu()` block while it lasts
# Refusals and failed kernels, which code may catch. After one, a card might have done otherwise.
departures = 0


def is_on() -> bool:
    return users > 0
