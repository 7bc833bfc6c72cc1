"""Demangles a kernel's symbol into the name that its author typed."""

import functools
import re

_LENGTH = re.compile(r"(?:St|L)?(\d+)")
_DTYPE = r"(?:bool|b?float\d*|u?int\d*|complex\d*)"
_CUPY_TYPE_SUFFIX = re.compile(rf"__{_DTYPE}(?:_{_DTYPE})*$")
# Numba writes each byte of a non-ASCII letter as _xx.
_ESCAPED_LETTER = re.compile(
    r"_[cd][0-9a-f]_[89ab][0-9a-f]|_e[0-9a-f](?:_[89ab][0-9a-f]){2}|_f[0-4](?:_[89ab][0-9a-f]){3}"
)
_NUMBA_VERSION_TAG = re.compile(r"B\d+v\d")


@functools.lru_cache(maxsize=4096)
def readable_name(symbol: str) -> str:
    if not symbol.startswith("_Z"):
        return _CUPY_TYPE_SUFFIX.sub("", symbol) or symbol
    # A full demangler rejects some of Numba's symbols, and we want only the innermost name.
    nested = symbol.startswith("_ZN")
    name, position = symbol, 3 if nested else 2
    while length := _LENGTH.match(symbol, position):
        position = min(length.end() + int(length[1]), len(symbol))
        name = symbol[length.end() : position]
        if not nested:
            break
    if _NUMBA_VERSION_TAG.match(symbol, position):
        name = _ESCAPED_LETTER.sub(_unescaped, name)
    return name or symbol


def _unescaped(match: re.Match[str]) -> str:
    return bytes.fromhex(match[0].replace("_", "")).decode(errors="replace")
