"""A program as a game. Nothing runs between moves: each turn is replayed from the start."""

import json
from collections.abc import Callable, Iterator, Sequence
from types import CodeType
from typing import Any

from sync_widgets.common.cells import cell_name, running_cell, seen_from
from sync_widgets.course.scheduler.board import Board
from sync_widgets.course.scheduler.play import Lane, Play, playing
from sync_widgets.course.scheduler.program import Program
from sync_widgets.course.scheduler.search import search
from sync_widgets.course.scheduler.serial import Serial
from sync_widgets.course.scheduler.verdict import verdict_on
from sync_widgets.sources.virtual.stepping.errors import TooLargeError
from sync_widgets.sources.virtual.stepping.lines import source_of
from sync_widgets.view import palette
from sync_widgets.view.columns import View

MOST_SAVED_TURNS = 3000
_MOST_LINES = 80


class Game:
    """A turn's lane that can move has `to`, the number of the next turn, if that is at hand."""

    def __init__(
        self, function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> None:
        __tracebackhide__ = True
        self.program = program = Program(function, args, kwargs)
        with program.on_virtual_gpu():
            serial = Serial(program)
            self._search = search(program, serial)
            played = filter(None, self._search.lines[len(self._search.opening) :])
            self._board = Board(serial, self._search)
            self._listing = list(_listing([program.code, *(line.code for line in played)]))
            if sum(len(part["lines"]) for part in self._listing) > _MOST_LINES:
                raise TooLargeError(f"it has over {_MOST_LINES} lines")
            self.verdict = verdict_on(program, serial, self._search)
        self._cell = running_cell()

    def view(self, turns: list[View]) -> View:
        verdict, finding = self.verdict, self.verdict.finding
        found = {"finding": finding and {"message": finding.message, "fix": finding.fix}}
        return {
            "title": self.program.name,
            "listing": self._listing,
            "verdict": seen_from(self._cell, verdict._asdict() | found),
            "bad": self._search.bad,
            "turns": turns,
            "cellColours": palette.CELL_COLOURS,
            "themes": palette.themes_as_json(),
        }

    def turn_after(self, path: Sequence[Lane]) -> View:
        with self.program.on_virtual_gpu(), playing(self.program) as play:
            play.follow([*self._search.opening, *path])
            return self._turn(play)

    def first_turns(self) -> list[View]:
        """The first, and those of the bad order, which can then be shown with no kernel."""
        with self.program.on_virtual_gpu(), playing(self.program) as play:
            play.follow(self._search.opening)
            turns = [self._turn(play)]
            for lane in self._search.bad or ():
                _lane_in(turns[-1], lane)["to"] = len(turns)
                play.follow([lane])
                turns.append(self._turn(play))
        return turns

    def with_full_queues(self) -> View:
        """The host has gone as far as it can, and the GPU has done nothing: that spoils nothing."""
        with self.program.on_virtual_gpu(), playing(self.program) as play:
            play.follow(self._search.opening)
            turn = self._turn(play)
            for _ in range(_MOST_LINES):
                play.follow([m.lane for m in play.machine.moves() if m.lane[0] == "host"][:1])
                if play.machine.is_finished or not play.machine.moves():
                    break
                turn = self._turn(play)
            return turn

    def all_turns(self) -> list[View]:
        """Orders that lead to the same state share its turn."""
        turns: list[View] = []
        numbers: dict[str, int] = {}
        pending: list[tuple[View | None, list[Lane]]] = [(None, self._search.opening)]
        with self.program.on_virtual_gpu():
            while pending:
                came_by, path = pending.pop()
                with playing(self.program) as play:
                    play.follow(path)
                    while True:
                        turn = self._turn(play)
                        state = json.dumps(turn) + play.hidden_state()
                        if came_by is not None:
                            came_by["to"] = numbers.get(state, len(turns))
                        if state in numbers:
                            break
                        numbers[state] = len(turns)
                        turns.append(turn)
                        if len(turns) > MOST_SAVED_TURNS:
                            raise TooLargeError(f"a page holds {MOST_SAVED_TURNS:,} turns at most")
                        options = [move.lane for move in play.machine.moves()]
                        if not options:
                            break
                        pending += [(_lane_in(turn, o), [*play.path, o]) for o in options[1:]]
                        came_by = _lane_in(turn, options[0])
                        play.follow(options[:1])
        return turns

    def _turn(self, play: Play) -> View:
        turn = self._board.turn(play)
        for lane in turn["lanes"]:
            if place := lane.pop("line", None):
                lane["at"] = f"{cell_name(place[0]) or place[0]}:{place[1]}"
        return turn


def _lane_in(turn: View, lane: Lane) -> View:
    found: View = next(each for each in turn["lanes"] if (each["side"], each["name"]) == lane)
    return found


def _listing(codes: list[CodeType]) -> Iterator[View]:
    """A function inside another is shown as part of that one."""
    shown: set[tuple[str, int]] = set()
    for code in sorted(codes, key=lambda each: (each.co_filename, each.co_firstlineno)):
        file = cell_name(code.co_filename) or code.co_filename
        lines = {n: text for n, text in source_of(code).items() if (file, n) not in shown}
        shown |= {(file, number) for number in lines}
        if lines:
            indent = min(len(text) - len(text.lstrip()) for text in lines.values() if text)
            yield {"file": file, "lines": [(n, text[indent:]) for n, text in lines.items()]}
