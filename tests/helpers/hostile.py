"""A trace, a question and a check whose every piece of text tries to be more than text."""

from dataclasses import replace

import sync_widgets as sw
from sync_widgets.trace.records import DeviceSpan, Op
from sync_widgets.view.check_report import Item, Report
from tests.helpers.support import case_trace, ops_of

# Short enough for a kernel's name to be quoted whole. As mathematics, it is a syntax error.
HOSTILE = "</script><img src=x>$\\frac{$\x1b[2J\u202e\ud800"
SHOWN = r"</script><img src=x>$\frac{$\x1b[2J\u202e\ud800"


def hostile_trace(name="host_reads_before_download_lands.broken"):
    """Every piece of text that a run can hold is hostile, and says which piece it is."""
    run = case_trace(name)._run

    def renamed(thing, what):
        return thing and replace(thing, name=f"{what}{thing.id}{HOSTILE}")

    ops = [
        replace(
            op,
            name=f"op{HOSTILE}",
            api=f"api{HOSTILE}",
            unchecked=f"why{HOSTILE}" if op.kind == "kernel" else None,
            thread=renamed(op.thread, "thread"),
            stream=renamed(op.stream, "stream"),
            event=renamed(op.event, "event"),
            source=op.source and replace(op.source, file=f"file{HOSTILE}", text=f"line{HOSTILE}"),
            accesses=op.accesses and tuple(a._replace(name=f"array{HOSTILE}") for a in op.accesses),
        )
        for op in run.ops
    ]
    span = {"call_start": 0, "call_end": run.end, "thread": ops[0].thread}
    label = Op(id=len(ops), kind="label", name=f"label{HOSTILE}", **span)
    return sw.Trace(
        replace(
            run,
            title=f"title{HOSTILE}",
            provenance=replace(run.provenance, card=f"card{HOSTILE}"),
            notes=(f"note{HOSTILE}",),
            ops=(*ops, label),
            threads=tuple(renamed(thread, "thread") for thread in run.threads),
            streams=tuple(renamed(stream, "stream") for stream in run.streams),
            device_spans=(DeviceSpan(0, f"span{HOSTILE}", 0, run.end),),
        )
    )


def hostile_question():
    return sw.Predict(HOSTILE, answer=HOSTILE, options={HOSTILE: HOSTILE, "no": HOSTILE})


def hostile_report():
    return Report(HOSTILE, False, [Item(False, f"`{HOSTILE}`")], [HOSTILE], HOSTILE)


def edited_timeline():
    trace = hostile_trace()
    timeline = sw.Timeline(trace)
    timeline.what_ifs[0].move(ops_of(trace, "kernel")[0])
    return timeline
