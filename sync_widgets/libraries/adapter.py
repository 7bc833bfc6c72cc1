"""The base class of the adapters. Its defaults describe plain CUDA."""

import struct
from collections.abc import Container, Iterable, Sequence

from sync_widgets.libraries.hooks import Hooks
from sync_widgets.libraries.kernels import KernelArgument, KernelEntry
from sync_widgets.libraries.reruns import Reruns
from sync_widgets.libraries.wording import Wording
from sync_widgets.trace.records import Intent
from sync_widgets.trace.regions import Layout


class Adapter:
    name = ""  # an operation's `library`
    title = "CUDA"
    wording = Wording()

    # Detection. A driver call belongs to the library if Python or native code of one of these
    # top-level packages made it. The first is the one that `hooks` needs to be installed.
    packages: tuple[str, ...] = ()
    # The modules whose objects touch GPU memory only through CUDA calls, never directly.
    device_modules: tuple[str, ...] = ()
    distributions: tuple[str, ...] = ()  # whose versions a trace records
    waits_for_import = False  # its hooks load only once the user has imported it
    streams_from: str | None = None  # the library whose streams it uses, if it has none
    rewrites_code_with: tuple[str, ...] = ()  # prefixes of names in bytecode that it generates
    fetching_operators: tuple[str, ...] = ()  # they download into a pinned buffer of their own
    operator_function: str | None = None  # inside it, its hooks report a kernel's operands
    idle_kernels: tuple[str, ...] = ()  # parts of the symbols of kernels that use no memory

    launch_ns = 8_000  # the least host time that a launch takes, with no capture
    runs_library_kernels = False  # its hooks give `operands` for those that it does not describe
    uses_every_operand = False  # a kernel that may use part of an array does use some of it
    passes_shapes = False  # no kernel gets an array as a bare pointer beside its size
    streams_make_copies_async = False  # naming a stream turns a synchronous copy into an async one
    fetches_values_async = False  # a value reaches the host by an async copy and a stream sync

    def hooks(self) -> Hooks:
        """Imports the library, at the start of a capture."""
        return Hooks()

    def reruns(self) -> Reruns:
        """For `sw.stress`, which asks only once the user has imported the library."""
        return Reruns()

    def intent(self, callee: str, roles: Container[str | None]) -> Intent | None:
        """What the user asked for by calling `callee`, where the general rules would be wrong."""
        return None

    def should_describe(self, kernel: KernelEntry) -> bool:
        """Whether working hooks give this kernel a signature, so that lacking one is a failure."""
        return False

    def array_parameters(self, argument: KernelArgument) -> Iterable[int]:
        """The positions of the kernel parameters that `array_layout` reads."""
        return (argument["position"],)

    def array_layout(
        self, argument: KernelArgument, parameters: Sequence[bytes], pointer: int
    ) -> Layout | None:
        """Decodes an array from a launch's parameters. A bare pointer has no layout."""
        return None


def shape_and_strides(packed: bytes) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """From 64-bit integers: first the shape, then the strides in bytes."""
    rank = len(packed) // 16
    numbers = struct.unpack_from(f"<{2 * rank}q", packed)
    return numbers[:rank], numbers[rank:]
