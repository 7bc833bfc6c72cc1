"""Labelled programs on which the findings are judged. Labels are model-labelled.

A class is a namespace. `broken()` must get a finding of kind `EXPECT`, and a race's message must
name `ARRAY`. `fixed()` is correct, and may stand alone. `ALLOWED` lists other kinds that may fairly
be reported of either function.

Call a function once and wait for the device before capturing it, so that compilation stays out of
the trace. The exception is `faults`, which needs a process of its own.
"""
