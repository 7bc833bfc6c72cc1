"""JIT-compiles the LLVM IR beside this file with llvmlite, so that users need no C compiler."""

import ctypes
import functools
import re
from pathlib import Path
from typing import Any

from llvmlite import binding as llvm


@functools.cache
def compiled(name: str) -> Any:
    """The functions that the text declares are the C library's and Python's own."""
    source = Path(__file__).with_name(f"{name}.ll").read_text("utf-8")
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    for symbol in re.findall(r"^declare .*@(\w+)", source, re.MULTILINE):
        llvm.add_symbol(symbol, ctypes.cast(ctypes.pythonapi[symbol], ctypes.c_void_p).value)
    machine = llvm.Target.from_default_triple().create_target_machine(jit=True)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(source), machine)
    engine.finalize_object()
    return engine


def variable(name: str, symbol: str) -> ctypes.c_uint64:
    return ctypes.c_uint64.from_address(compiled(name).get_global_value_address(symbol))
