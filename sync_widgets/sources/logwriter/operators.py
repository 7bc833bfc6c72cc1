"""Logs the operators that a library declares, with their operands. It is the hooks' `Listener`."""

import contextlib
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from types import FrameType
from typing import Any

from sync_widgets.libraries.operators import Operand
from sync_widgets.sources.host import known_functions
from sync_widgets.sources.host.effects import HostAccess
from sync_widgets.sources.host.operands import visible_values
from sync_widgets.sources.host.sites import site_of
from sync_widgets.sources.logwriter.writer import LogWriter
from sync_widgets.sources.rawlog.log import RawHelpedCall, RawOperand, RawOperator
from sync_widgets.trace.array_layout import numpy_layout, region_of
from sync_widgets.trace.records import Mode

BlockCallback = Callable[[str, str], Callable[..., None]]


class OperatorLog:
    def __init__(
        self, writer: LogWriter, allocation_at: Callable[[int], int | None], blocks: BlockCallback
    ) -> None:
        self.block_callback = blocks
        self._writer = writer
        self._log, self._host = writer.log, writer.host
        self._allocation_at = allocation_at
        self.now = writer.now

    def note_operator(
        self, name: str, span: tuple[int, int], operands: Sequence[Operand], caller: int
    ) -> None:
        state = self._host.state()
        for operand in operands:
            if operand.is_new and self._allocation_at(operand.layout[0]) is not None:
                _, item_size, shape, strides = layout = operand.layout
                reach = sum([(size - 1) * step for size, step in zip(shape, strides, strict=True)])
                self._log["blocks"].append(
                    (span[0], state.id, state.step, layout[0], reach + item_size)
                )
        if used := self.raw([operand for operand in operands if operand.mode != "keep"]):
            self._log["operators"].append(
                RawOperator(
                    name=name,
                    thread=state.id,
                    caller=caller,
                    span=span,
                    operands=used,
                    overhead=self.now() - span[1],
                )
            )

    def raw(self, operands: Iterable[Operand]) -> list[RawOperand]:
        located = ((operand, self._allocation_at(operand.layout[0])) for operand in operands)
        return [
            (operand.mode, operand.whole, operand.name, allocation, *operand.layout)
            for operand, allocation in located
            if allocation is not None
        ]

    def note_host_operator(self, operands: Sequence[Operand]) -> None:
        regions = [(one, region_of(one.layout)) for one in operands if one.mode != "keep"]
        watched = [(one, region) for one, region in regions if self._host.is_watched(region)]
        # A library's own thread, such as a DataLoader's, orders its work in ways that are unseen.
        if watched and (frame := self._user_frame()):
            for operand, region in watched:
                name = self._writer.invocations.name_in_statement(frame, region)
                mode: Mode = "read" if operand.mode == "read" else "write"
                self._host.note_access(frame, HostAccess(mode, region, operand.whole, name))

    def note_host_view(self, array: Any) -> None:
        layout = numpy_layout(array)
        if self._host.is_watched(region_of(layout)) and (frame := self._user_frame()):
            if site_of(frame).callee in ("numpy", *known_functions.NUMPY_VIEWS):
                name = self._writer.invocations.name_in_statement(frame, region_of(layout))
                self._host.note_result(frame, array, name or "")
            else:  # a function has asked for the array, to compute with it
                self.note_host_operator([Operand("read", layout)])

    @contextlib.contextmanager
    def waiting_for_helpers(self) -> Iterator[None]:
        frame, source, invocation = self._user_frame(), None, None
        state = self._host.note_call(frame)
        if frame:
            with self._writer.noting_failure():
                source = self._writer.line_of(frame)
                invocation = self._writer.invocations.current(frame, state.id, state.step)
        start = self.now()
        try:
            yield
        finally:
            span = (start, self.now())
            self._log["helped_calls"].append(
                RawHelpedCall(thread=state.id, source=source, invocation=invocation, span=span)
            )

    def watches_host_memory(self) -> bool:
        return bool(self._host.watched_ranges)

    def variables(self, classes: tuple[type, ...]) -> Iterator[tuple[str, Any]]:
        for frame in reversed(list(self._writer.sites.user_frames(sys._getframe()))):
            yield from visible_values(frame, classes)

    def _user_frame(self) -> FrameType | None:
        return self._writer.sites.innermost(sys._getframe())
