"""What a library says of its own operators, whose compiled kernels cannot be read."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol

from sync_widgets.trace.records import Mode
from sync_widgets.trace.regions import Layout


class Operand(NamedTuple):
    mode: Mode
    layout: Layout
    whole: bool = True  # else the operator picks some of its elements by data
    name: str | None = None
    is_new: bool = False  # a result, in a block that the library's pool has just handed out


class Listener(Protocol):
    """The capture, as a library's hooks see it. All calls apply to the current thread."""

    def now(self) -> int: ...

    def block_callback(self, address: str, size: str, /) -> Callable[..., None]:
        """For a pool to call with these keywords as it hands out a block. It ignores any others.

        With no size, the block is given back. With no address, the call does nothing.
        """

    def note_operator(
        self, name: str, span: tuple[int, int], operands: Sequence[Operand], caller: int
    ) -> None:
        """It made the driver calls during `span`, on behalf of the thread with the id `caller`."""

    def note_host_operator(self, operands: Sequence[Operand]) -> None:
        """An operator has run on the CPU."""

    def note_host_view(self, array: Any) -> None:
        """The library is handing out a NumPy view of one of its host arrays."""

    def waiting_for_helpers(self) -> AbstractContextManager[None]:
        """During the block, threads of the library's own work for this one."""

    def watches_host_memory(self) -> bool: ...

    def variables(self, classes: tuple[type, ...]) -> Iterator[tuple[str, Any]]:
        """The user's variables of these classes, outermost scope first."""
