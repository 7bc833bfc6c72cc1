"""The message and the fix for a race or a split barrier inside a kernel."""

from collections.abc import Sequence

from sync_widgets.analysis.findings.finding import Finding
from sync_widgets.analysis.findings.wording import kernel_name, line_at, wording_of
from sync_widgets.common.formatting import position_text, thread_text
from sync_widgets.trace.records import KernelFault, Op, ThreadAction

VERBS = {"read": "reads", "write": "writes", "atomic": "updates"}
_NOUNS = {"read": "read", "write": "write", "atomic": "atomic update"}


def finding_for(fault: KernelFault, launches: Sequence[Op]) -> Finding:
    text = _Text(fault, launches[0])
    kind = "race-in-kernel" if fault.certain else "possible-race"
    if fault.hazard == "split-barrier":
        kind, (message, fix) = fault.hazard, text.split_barrier()
    elif fault.hazard == "lost-update":
        message, fix = text.lost_update()
    else:
        message, fix = text.race(), text.race_fix()
    message = f"In {kernel_name(launches[0])}, {message}"
    return Finding(kind, message, fix, tuple(launches), len(launches), fault)


def element_text(action: ThreadAction) -> str:
    """Such as "u[3, 7]"."""
    return f"{action.array or ''}[{', '.join(map(str, action.element or '?'))}]"


class _Text:
    def __init__(self, fault: KernelFault, launch: Op) -> None:
        self._fault, self._launch, self._words = fault, launch, wording_of(launch)
        self._first, self._second = fault.first, fault.second
        self._files: set[str] = set()
        self._barrier = f"`{self._words.block_barrier}`"
        self._agent = "program" if self._words.has_programs else "thread"

    def split_barrier(self) -> tuple[str, str]:
        first, second, is_grid_wide = self._first, self._second, self._fault.scope == "grid"
        other = self._who(second) if is_grid_wide else f"thread {position_text(second.thread)}"
        opening = f"{self._who(first)} waits at {self._the('barrier', first, 'a')}, and {other}"
        if second.verb == "exit":
            missed = f"{self._element(second)}, which no thread has written"
            if second.element is None:
                missed = f"{self._array(second)}, without its part of the work"
            return (
                f"{opening} has returned before it. The others then use {missed}.",
                f"Let every thread of the block reach {self._barrier}. In place of the early "
                "return, guard each access with an `if`, and fill unused shared elements with a "
                "neutral value.",
            )
        instead = f": it waits at {self._the('one', second, 'another')}" * (second.verb == "wait")
        if not self._fault.certain:
            instead = ", if its data makes it take the other branch"
        fix = f"Put {self._barrier} where every thread of the block reaches it."
        if is_grid_wide:
            fix = "Put the grid's `sync()` where every thread of the grid reaches it."
        return f"{opening} does not{instead}. A GPU may hang there, or order nothing.", fix

    def lost_update(self) -> tuple[str, str]:
        first, second = self._first, self._second
        threads, place = f"{self._who(first)} and {self._who(second)}", self._place(second)
        fix = self._update_fix()
        loss = "Each reads the old value and stores its own result, so one update can be lost."
        if first.element is not None:
            doubt = "" if self._fault.certain else ", if their data makes both do it"
            return f"{threads} both update {self._element(first)}{place}{doubt}. {loss}", fix
        array = self._array(first)
        opening = f"{self._agent}s update {array} through an index that depends on data{place}"
        if self._fault.certain:
            sharing = f"some of them, such as {threads}, must share an element"
            return f"{opening}, and {sharing}. {loss}", fix
        return (
            f"{opening}, so two of them, such as {threads}, may pick the same element. {loss}",
            f"{fix} If no index can repeat, there is no race.",
        )

    def _update_fix(self) -> str:
        fault, words = self._fault, self._words
        atomic = (
            f"the update atomic, as with `{words.atomic_add}` for a sum or `{words.atomic_max}` "
            "for a maximum."
        )
        if fault.cause not in ("overlap", "turns"):
            return f"Make {atomic}"
        fixes = [self._index_fix()]
        if fault.cause == "turns":
            turns = (
                "If the threads are meant to run one after the other, end each step with "
                f"{self._barrier}, where the whole block reaches it."
            )
            fixes.insert(fault.space != "shared", turns)
        return f"{' '.join(fixes)} If they are meant to combine their values, make {atomic}"

    def _index_fix(self) -> str:
        guard = "mask" if self._words.has_programs else "guard"
        return (
            f"If each element is meant for one {self._agent}, correct the index, the {guard} or "
            "the launch's shape."
        )

    def race(self) -> str:
        first, second, fault = self._first, self._second, self._fault
        is_alias = (first.array, first.element) != (second.array, second.element)
        alias = f" as {self._element(second)}" * (is_alias and second.element is not None)
        link = " that" if first.element is None else ", which"
        is_picked = first.element is None or second.element is None
        other = f"another, such as {self._who(second)}," if is_picked else self._who(second)
        verb = VERBS[second.verb] if fault.certain else f"may {VERBS[second.verb][:-1]}"
        message = (
            f"{self._who(first)} {VERBS[first.verb]} {self._element(first)}{self._place(first)}"
            f"{link} {other} {verb}{alias}{self._place(second)}"
        )
        if not fault.certain:
            unknown = "the data" if is_picked else "values that the check does not know"
            message += f", depending on {unknown}"
        if first.array != second.array:
            message += f". {self._array(first)} and {self._array(second)} share memory"
        if self._words.has_programs:
            return f"{message}. The programs of a launch run in no fixed order."
        if fault.scope == "grid":
            return f"{message}. They are in different blocks, which {self._barrier} cannot order."
        why = f"No {self._barrier} comes between them"
        why += ", from one iteration of the loop to the next." if self._spans_rounds() else "."
        if fault.scope == "warp":
            why += " The threads of a warp do not have to run each instruction together."
        return f"{message}. {why}"

    def race_fix(self) -> str:
        first, second, cause = self._first, self._second, self._fault.cause
        if cause == "overlap":
            return (
                f"Both {self._agent}s write this element. {self._index_fix()} Temporary storage "
                f"needs a part for each {self._agent}."
            )
        fix = self._ordering_fix()
        otherwise = f"Otherwise, {fix[0].lower()}{fix[1:]}"
        if cause == "plain-update":
            update = self._the("update", second if first.verb == "atomic" else first)
            return f"If both add to the element, make {update} atomic too. {otherwise}"
        if cause == "reread":
            return (
                f"For a slot or a count of this {self._agent}'s own, use the value that the atomic "
                f"returns. {otherwise}"
            )
        if cause == "dynamic-shared" and not (first.source and first.source == second.source):
            return (
                "All dynamic shared arrays start at one address. If these are meant to be two, "
                "give each its own slice of one: a barrier would only hide the conflict. "
                f"{otherwise}"
            )
        return fix

    def _ordering_fix(self) -> str:
        first, second, fault = self._first, self._second, self._fault
        is_one_line = first.source == second.source
        if first.verb == second.verb == "write" and is_one_line:
            return (
                f"Give each {self._agent} an element of its own, let only one of them write, or "
                f"combine their values with an atomic, such as `{self._words.atomic_add}`."
            )
        if fault.scope == "grid":
            if (first.verb, second.verb) != ("read", "write"):
                return "Make the two accesses in separate launches, one after the other."
            if first.array != second.array:
                return f"Pass a second buffer as {self._array(second)}, one that is not read here."
            return "Write to a second buffer, and swap the two between launches."
        barrier, reach = self._barrier, "where the whole block reaches it"
        if fault.scope == "warp":
            barrier, reach = f"`{self._words.warp_barrier}`", "where both threads reach it"
        if fault.hazard == "write-after-read" and is_one_line and first.source:
            return (
                f"Read into a variable, call {barrier} {reach}, and only then write. Or write to "
                "a second buffer."
            )
        if is_one_line and first.source:
            nouns = f"the {_NOUNS[first.verb]} and {self._the(_NOUNS[second.verb], second)}"
            return f"Put {barrier} between {nouns}, {reach}. In a loop, end each iteration with it."
        earlier, later = (self._the(_NOUNS[each.verb], each) for each in (first, second))
        if self._spans_rounds():
            later = later.replace("the ", "the next iteration's ", 1)
        return f"Put {barrier} between {earlier} and {later}, {reach}."

    def _spans_rounds(self) -> bool:
        """Whether the later access stands earlier in the code."""
        first, second = self._first.source, self._second.source
        if not first or not second or first.file != second.file:
            return False
        return second.line < first.line

    def _line(self, action: ThreadAction) -> str | None:
        """A file other than the launch's is named once."""
        if not (source := action.source):
            return None
        if source.file in self._files and source.line:
            return f"line {source.line}"
        self._files.add(source.file)
        return line_at(source, source.line, self._launch)

    def _place(self, action: ThreadAction) -> str:
        return f" ({self._line(action)})" if action.source else ""

    def _the(self, noun: str, action: ThreadAction, article: str = "the") -> str:
        return f"the {noun} on {self._line(action)}" if action.source else f"{article} {noun}"

    def _array(self, action: ThreadAction) -> str:
        unnamed = "a shared array" if self._fault.space == "shared" else "an array"
        return f"`{action.array}`" if action.array else unnamed

    def _element(self, action: ThreadAction) -> str:
        if action.element is None:
            return f"an element of {self._array(action)}"
        if action.array:
            return f"`{element_text(action)}`"
        return f"element {position_text(action.element)} of {self._array(action)}"

    def _who(self, action: ThreadAction) -> str:
        if self._words.has_programs:
            return f"program {position_text(action.block)}"
        return thread_text(action.block, action.thread)
