"""Random control flow, with suspensions all over it, computes what Python computes."""

import random
from types import SimpleNamespace

import numpy as np
import pytest
from numba import cuda

from tests.sources.virtual.engine.running import device, run

VARIABLES = "abc"


def statements(rng, depth, in_loop, helpers, is_pure):
    def value():
        first, second = rng.choices([*VARIABLES, "3"], k=2)
        return f"({first} {rng.choice('+-*^')} {second}) % 1009"

    kinds = ["assign"] * 2 + ["jump"] + ["if", "for", "while"] * (depth > 0)
    kinds += [] if is_pure else ["load", "store", "sleep", "call"]
    for kind in rng.choices(kinds, k=rng.randint(1, 4)):
        name, condition = rng.choice(VARIABLES), f"{value()} % 3 == 0"
        if kind == "assign":
            yield f"{name} = {value()}"
        elif kind == "load":
            yield f"{name} = row[{value()} % 4]"
        elif kind == "store":
            yield f"row[{value()} % 4] += {name}"
        elif kind == "sleep":
            yield f"cuda.nanosleep({name} * 50)"
        elif kind == "call":
            yield f"{name} = {rng.choice([*helpers, 'last'])}(row[::-1], {value()}, b, c)"
        elif kind == "jump":
            jump = rng.choice(["break", "continue"] if in_loop else ["return a"])
            yield f"if {condition}: {jump}"
        else:
            counter = f"k{depth}"
            loops = [
                f"range({value()} % 5)",
                "range(4, -1, -2)",
                "(1, 5)",
                *["row"] * (not is_pure),
            ]
            yield from {
                "if": [f"if {condition}:"],
                "for": [f"for {name} in {rng.choice(loops)}:"],
                "while": [
                    f"{counter} = 0",
                    f"while {counter} < {name} % 4:",
                    f"    {counter} += 1",
                ],
            }[kind]
            is_inner_pure = is_pure or rng.random() < 0.3
            body = statements(rng, depth - 1, in_loop or kind != "if", helpers, is_inner_pure)
            yield from (f"    {line}" for line in body)


def program(seed):
    rng, lines = random.Random(seed), ["def last(row, a, b, c): return row[-1] % 1009"]
    for name, helpers in (("inner", []), ("outer", ["inner"])):
        body = [*statements(rng, 3, False, helpers, False), "return (a + b + c) % 1009"]
        lines += [f"def {name}(row, a, b, c):", *(f"    {line}" for line in body)]
    return "\n".join(lines)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(24))
def test_a_random_kernel_matches_python(seed):
    ours, pythons = {"cuda": cuda}, {"cuda": SimpleNamespace(nanosleep=lambda ns: None)}
    for names in (ours, pythons):
        exec(program(seed), names)
    ours.update({name: device(ours[name]) for name in ("last", "inner", "outer")})
    outer = ours["outer"]

    def kernel(rows):
        row = rows[cuda.grid(1) % len(rows)]
        if cuda.grid(1) < len(rows):
            row[0] = outer(row, row[1], row[2], row[3])

    rows = np.random.default_rng(seed).integers(2, size=(96, 4))
    expected = rows.copy()
    for row in expected:
        row[0] = pythons["outer"](row, *row[1:])
    is_checked, blocks = seed % 3 == 0, 6000 if seed % 3 == 1 else 2  # many get optimised code
    launch = run(kernel, blocks, 48, rows, check=is_checked, track=True)
    assert np.array_equal(rows, expected), program(seed)
    assert launch.faults() == []
