"""Gives CUPTI its buffers, and keeps the full ones, in machine code.

CUPTI asks for a buffer while the driver holds a lock. A Python callback would then wait for the
GIL, which another thread may hold while it waits for that lock, and the process would hang.
"""

import ctypes
import functools
from collections.abc import Iterator
from typing import Any

from llvmlite import binding as llvm

BUFFER_BYTES = 1 << 18  # a launch that needs a new buffer stalls while it is cleared

# Two words follow each buffer: how many of its bytes are used, and the buffer filled before it.
_SOURCE = """
@latest = global i64 0

define void @request(i64* %buffer, i64* %size, i64* %most_records) {{
  %malloc = inttoptr i64 {malloc} to i64 (i64)*
  %block = call i64 %malloc(i64 {allocated})
  store i64 %block, i64* %buffer
  store i64 {size}, i64* %size
  store i64 0, i64* %most_records
  ret void
}}

define void @complete(i64 %context, i32 %stream, i64 %buffer, i64 %size, i64 %used) {{
entry:
  %end = add i64 %buffer, {size}
  %used_word = inttoptr i64 %end to i64*
  %link_word = getelementptr i64, i64* %used_word, i64 1
  store i64 %used, i64* %used_word
  br label %push
push:
  %earlier = load atomic i64, i64* @latest seq_cst, align 8
  store i64 %earlier, i64* %link_word
  %outcome = cmpxchg i64* @latest, i64 %earlier, i64 %buffer seq_cst seq_cst
  %pushed = extractvalue {{ i64, i1 }} %outcome, 1
  br i1 %pushed, label %done, label %push
done:
  ret void
}}

define i64 @take() {{
  %all = atomicrmw xchg i64* @latest, i64 0 seq_cst
  ret i64 %all
}}
"""


@functools.cache
def _engine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    malloc = ctypes.cast(ctypes.CDLL(None).malloc, ctypes.c_void_p).value
    source = _SOURCE.format(malloc=malloc, size=BUFFER_BYTES, allocated=BUFFER_BYTES + 16)
    machine = llvm.Target.from_default_triple().create_target_machine(jit=True)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(source), machine)
    engine.finalize_object()
    return engine


def callbacks() -> tuple[int, int]:
    """The addresses that cuptiActivityRegisterCallbacks takes."""
    return _engine().get_function_address("request"), _engine().get_function_address("complete")


def full_buffers() -> Iterator[tuple[int, int]]:
    """The address and used size of each, oldest first. One is freed when the next is asked for."""
    buffer = ctypes.CFUNCTYPE(ctypes.c_uint64)(_engine().get_function_address("take"))()
    found = []
    while buffer:
        used, earlier = (ctypes.c_uint64 * 2).from_address(buffer + BUFFER_BYTES)
        found.append((buffer, used))
        buffer = earlier
    for buffer, used in reversed(found):
        yield buffer, used
        ctypes.CDLL(None).free(ctypes.c_void_p(buffer))
