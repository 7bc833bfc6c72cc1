"""Answers to the ready homework, with the marks that each should get. Model-labelled."""

import re
import textwrap

import nbformat

from sync_widgets.course import locations

FOLDER = locations.HOMEWORK / "source" / "ordering"
CELLS = {cell.id: cell.source for cell in nbformat.read(FOLDER / "ordering.ipynb", 4).cells}
EXERCISES = ("fork", "frames", "slots")
_SOLUTION = re.compile(r" *# BEGIN SOLUTION\n(.*?) *# END SOLUTION\n", re.S)


def written(exercise, body):
    """The answer's cell, with this in place of the solution."""
    body = textwrap.indent(textwrap.dedent(body).strip("\n"), "    ")
    return _SOLUTION.sub(lambda _: f"{body}\n", CELLS[f"{exercise}-answer"])


def edited(exercise, *edits):
    """The solution's cell, after these pairs of old and new text."""
    body = textwrap.dedent(_SOLUTION.search(CELLS[f"{exercise}-answer"])[1])
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert old in body, old
        body = body.replace(old, new)
    return written(exercise, body)


def synchronised_after_each_launch(exercise):
    return re.sub(r"(?m)^( +)\w+\[blocks.*$", r"\g<0>\n\1cuda.synchronize()", edited(exercise))


RIGHT = {name: edited(name) for name in EXERCISES}
RACY = {
    "fork": edited("fork", "sharp_ready.wait(main)", ""),
    "frames": edited("frames", "arrived[step].synchronize()", ""),
    "slots": edited("slots", "free[turn].wait(copying)", "pass"),
}
OVER_SYNCHRONISED = {name: synchronised_after_each_launch(name) for name in EXERCISES}
TYPO = {
    "fork": edited("fork", "edges[", "egdes["),
    "frames": edited("frames", ".synchronize()", ".synchronise()"),
    "slots": edited("slots", "enumerate(batches):", "enumerate(batches)"),
}
CONSTANT = {name: written(name, "return 42") for name in EXERCISES}

_FORK_ON_THE_HOST = """
first = 2 * raw.copy_to_host() - 1
left, right = np.roll(first, 1), np.roll(first, -1)
result = left + first + right + 4 * abs(right - left)
"""
_SLOTS_ON_THE_HOST = "result = (batches**2).sum(axis=0)\n"

OTHERS = {
    "fork in the default stream": (
        7,
        """
        calibrate[blocks(raw), 256](raw, level)
        smooth[blocks(raw), 256](level, soft)
        edges[blocks(raw), 256](level, sharp)
        blend[blocks(raw), 256](soft, sharp, out)
        write_log()
        """,
    ),
    "fork through the default stream's own waits": (
        10,
        """
        one, two = cuda.stream(), cuda.stream()
        calibrate[blocks(raw), 256](raw, level)
        smooth[blocks(raw), 256, one](level, soft)
        edges[blocks(raw), 256, two](level, sharp)
        blend[blocks(raw), 256](soft, sharp, out)
        write_log()
        return out.copy_to_host()
        """,
    ),
    "fork in four streams that never wait": (
        3,
        """
        streams = [cuda.stream() for _ in range(4)]
        calibrate[blocks(raw), 256, streams[0]](raw, level)
        smooth[blocks(raw), 256, streams[1]](level, soft)
        edges[blocks(raw), 256, streams[2]](level, sharp)
        blend[blocks(raw), 256, streams[3]](soft, sharp, out)
        write_log()
        """,
    ),
    "fork with nothing in it": (0, "pass"),
    "fork that returns None": (0, "return"),
    "fork that returns text": (0, "return '<b>done</b>'"),
    "fork that returns its input": (0, "return raw"),
    "fork on the host": (0, _FORK_ON_THE_HOST + "return result"),
    "fork on the host, uploaded": (0, _FORK_ON_THE_HOST + "return cuda.to_device(result)"),
    "fork on the host, beside racing kernels": (
        0,
        _FORK_ON_THE_HOST
        + "one, two = cuda.stream(), cuda.stream()\n"
        + "calibrate[blocks(raw), 256, one](raw, level)\n"
        + "calibrate[blocks(raw), 256, two](raw, level)\n"
        + "return result",
    ),
    "frames with a synchronous copy": (
        7,
        """
        for _ in range(steps):
            advance[blocks(state), 256](state)
            saved.append(save(state.copy_to_host()))
        """,
    ),
    "frames with the next step queued before the save": (
        10,
        """
        advance[blocks(state), 256](state)
        for step in range(steps):
            frame = state.copy_to_host()
            if step + 1 < steps:
                advance[blocks(state), 256](state)
            saved.append(save(frame))
        """,
    ),
    "frames with one pinned buffer": (
        10,
        """
        stream, arrived = cuda.stream(), cuda.event()
        frame = cuda.pinned_array(state.size, np.float32)
        advance[blocks(state), 256, stream](state)
        for step in range(steps):
            state.copy_to_host(frame, stream=stream)
            arrived.record(stream)
            if step + 1 < steps:
                advance[blocks(state), 256, stream](state)
            arrived.synchronize()
            saved.append(save(frame))
        """,
    ),
    "frames with two pinned buffers": (
        10,
        """
        stream, arrived = cuda.stream(), [cuda.event(), cuda.event()]
        frames = [cuda.pinned_array(state.size, np.float32) for _ in range(2)]
        for step in range(steps + 1):
            if step < steps:
                advance[blocks(state), 256, stream](state)
                state.copy_to_host(frames[step % 2], stream=stream)
                arrived[step % 2].record(stream)
            if step:
                arrived[(step - 1) % 2].synchronize()
                saved.append(save(frames[(step - 1) % 2]))
        """,
    ),
    "frames on the host": (
        0,
        """
        frame = state.copy_to_host()
        for _ in range(steps):
            frame = (3 * frame + 1) % 1009
            saved.append(save(frame))
        """,
    ),
    "frames on the host, beside the kernels": (
        0,
        """
        frame = state.copy_to_host()
        for _ in range(steps):
            advance[blocks(state), 256](state)
            frame = (3 * frame + 1) % 1009
            saved.append(save(frame))
        """,
    ),
    "slots in the default stream": (
        7,
        """
        for batch in batches:
            slots[0].copy_to_device(batch)
            accumulate[blocks(total), 256](slots[0], total)
        """,
    ),
    "slots with a stream each": (
        10,
        """
        streams, added = [cuda.stream(), cuda.stream()], cuda.event()
        for number, batch in enumerate(batches):
            slot, stream = slots[number % 2], streams[number % 2]
            slot.copy_to_device(batch, stream=stream)
            added.wait(stream)
            accumulate[blocks(total), 256, stream](slot, total)
            added.record(stream)
        """,
    ),
    "slots with a stream each, racing on the total": (
        3,
        """
        streams = [cuda.stream(), cuda.stream()]
        for number, batch in enumerate(batches):
            slot, stream = slots[number % 2], streams[number % 2]
            slot.copy_to_device(batch, stream=stream)
            accumulate[blocks(total), 256, stream](slot, total)
        """,
    ),
    "slots left unused": (
        3,
        """
        for batch in batches:
            accumulate[blocks(total), 256](cuda.to_device(batch), total)
            cuda.synchronize()
        """,
    ),
    "slots with nothing in it": (0, "pass"),
    "slots on the host": (0, _SLOTS_ON_THE_HOST + "return result"),
    "slots on the host, with a kernel that adds nothing": (
        0,
        _SLOTS_ON_THE_HOST
        + "total.copy_to_device(result)\n"
        + "accumulate[blocks(total), 256](slots[0], total)",
    ),
}
# Each is the mark, a part of the reason given, and the answer.
EXPLAINED = {
    "frames with a surplus step": (
        10,
        "A launch of `advance` on line 9 is surplus",
        written(
            "frames",
            """
            stream = cuda.stream()
            frame = cuda.pinned_array(state.size, np.float32)
            advance[blocks(state), 256, stream](state)
            for _ in range(steps):
                state.copy_to_host(frame, stream=stream)
                stream.synchronize()
                advance[blocks(state), 256, stream](state)
                saved.append(save(frame))
            """,
        ),
    ),
    "frames never saved": (
        3,
        "`save` needs 3 calls, one for each frame, and got 0.",
        edited("frames", "save(frames[step])", "frames[step].copy()"),
    ),
    "frames with something else saved": (
        3,
        "Call 1 of `save` got something other than frame 1.",
        edited(
            "frames",
            "saved.append(save(frames[step]))",
            "save(np.zeros(1)); saved.append(frames[step].copy())",
        ),
    ),
    "frames with the first one saved each time": (
        3,
        "Call 2 of `save` got something other than frame 2.",
        edited(
            "frames",
            "saved.append(save(frames[step]))",
            "save(frames[0]); saved.append(frames[step].copy())",
        ),
    ),
    "fork with a surplus launch as its only overlap": (
        7,
        "A launch of `edges` on line 5 is surplus",
        written(
            "fork",
            """
            main, side, spare = cuda.stream(), cuda.stream(), cuda.device_array_like(raw)
            calibrate[blocks(raw), 256, main](raw, level)
            edges[blocks(raw), 256, side](raw, spare)
            smooth[blocks(raw), 256, main](level, soft)
            edges[blocks(raw), 256, main](level, sharp)
            blend[blocks(raw), 256, main](soft, sharp, out)
            write_log()
            """,
        ),
    ),
    "slots passed by, through mapped memory": (
        3,
        "The kernels must read the batches from the two slots.",
        written(
            "slots",
            """
            mapped = cuda.mapped_array(total.size, np.float32)
            for batch in batches:
                mapped[:] = batch
                accumulate[blocks(total), 256](mapped, total)
                cuda.synchronize()
            """,
        ),
    ),
}
# Each is the mark, and pairs of old and new text in the solution.
EDITS = {
    "fork with a closing sync": (10, "write_log()", "write_log()\ncuda.synchronize()"),
    "fork with a needless sync": (8, "write_log()", "write_log()\nside.synchronize()"),
    "fork with the log first": (7, "write_log()", "", "main, side =", "write_log()\nmain, side ="),
    "fork without the log": (7, "write_log()", ""),
    "fork with a host wait": (7, "level_ready.wait(side)", "level_ready.synchronize()"),
    "fork with swapped arguments": (0, "(soft, sharp, out)", "(sharp, soft, out)"),
    "fork both racy and wrong": (0, "(soft, sharp,", "(sharp, soft,", "level_ready.wait(side)", ""),
    "fork with one block": (3.33, "blocks(raw)", "1"),
    "fork with the visible size": (3.33, "blocks(raw), 256", "1, 64"),
    "fork with the largest block": (6.66, "blocks(raw), 256", "1, 1024"),
    "frames with the visible size": (3.33, "blocks(state), 256", "1, 64"),
    "slots with the visible size": (3.33, "blocks(total), 256", "1, 64"),
    "slots that clears the total": (
        10,
        "uploaded = ",
        "total.copy_to_device(0 * batches[0]); uploaded = ",
    ),
    "frames after one wait": (7, "arrived[step].synchronize()", "step or stream.synchronize()"),
    "frames that polls": (10, "arrived[step].synchronize()", "while not arrived[step].query(): 0"),
    "frames with three steps": (3.33, "stream = cuda.stream()", "stream, steps = cuda.stream(), 3"),
    "slots with host waits": (10, "free[turn].wait(copying)", "free[turn].synchronize()"),
    "slots with only one": (7, "number % 2", "0", ">= 2", ">= 1"),
    "slots racy only when hidden": (3, "number >= 2", "2 <= number < 4"),
}
