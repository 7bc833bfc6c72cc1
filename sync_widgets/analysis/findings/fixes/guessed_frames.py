"""Stands in for the call stacks that an older trace lacks, from the text of its lines."""

import ast
import collections
import contextlib
import functools
import re

from sync_widgets.analysis.findings.wording import VARIABLE
from sync_widgets.trace.records import Frame, Op, Run, Source, StatementForm, StreamVariable

_LARGEST_GAP = 3  # lines; two functions of a module lie further apart


class GuessedFrames:
    """Lines that lie close together count as one function, which sees the names that they use."""

    def __init__(self, run: Run) -> None:
        self._functions: dict[Source, int] = {}
        previous = None
        for source in sorted({op.source for op in run.ops if op.source}, key=_position):
            if previous and previous.file == source.file:
                is_near = source.line - previous.line <= _LARGEST_GAP
                self._functions[source] = self._functions[previous] if is_near else source.line
            previous = source
            self._functions.setdefault(source, source.line)
        self._held: dict[tuple[str, int], dict[str, set[int]]] = collections.defaultdict(dict)
        for op in {(op.source, op.stream): op for op in run.ops}.values():
            if op.source and (own := _own_stream(op)):
                self._held[self._function_of(op.source)].setdefault(own.code, set()).add(own.stream)
        words = (word for source in self._functions for word in re.findall(r"\w+", source.text))
        self._variables = tuple(set(words))

    def of(self, op: Op, source: Source) -> Frame:
        function = self._function_of(source)
        held = self._held[function].items()
        streams = [StreamVariable(code, min(ids), "") for code, ids in held if len(ids) == 1]
        streams += filter(None, [_own_stream(op)])
        return Frame(
            source=source,
            first_line=source.line,
            last_line=source.line,
            form=_form(source.text),
            function=function[1],
            loops=(),
            variables=self._variables,
            modules=(),
            streams=tuple(streams),
        )

    def _function_of(self, source: Source) -> tuple[str, int]:
        return source.file, self._functions[source]


def _position(source: Source) -> tuple[str, int]:
    return source.file, source.line


def _form(text: str) -> StatementForm:
    if re.search(r"\blambda\b", text):
        return "lambda"
    if re.match(r"return\b", text):
        return "return"
    return "header" if re.match(r"(if|elif|while|for|with)\b", text) else "plain"


def _own_stream(op: Op) -> StreamVariable | None:
    if not (op.source and op.stream) or op.stream.kind in ("legacy", "per-thread"):
        return None
    code = _stream_argument(op.source.text, op.kind) or op.stream.name
    return StreamVariable(code, op.stream.id, "") if VARIABLE.fullmatch(code) else None


@functools.lru_cache(maxsize=256)
def _stream_argument(text: str, kind: str) -> str | None:
    with contextlib.suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        for node in ast.walk(ast.parse(text)):
            match kind, node:
                case (
                    (_, ast.keyword("stream", stream))
                    | ("kernel", ast.Call(ast.Subscript(_, ast.Tuple([_, _, stream, *_]))))
                    | ("stream-sync", ast.Attribute(stream, "synchronize"))
                    | (
                        "event-record" | "event-wait",
                        ast.Call(ast.Attribute(_, "record" | "wait"), [stream]),
                    )
                ):
                    return ast.unparse(stream)
    return None
