"""Mends the invalid JSON that some releases of torch.profiler write for names and statistics."""

import json
import re

# The profiler writes each event's name on a line of this form, and does not escape it.
_NAME = re.compile(r'^( *"ph": "X", "cat": "\w+", "name": )(".*")(?=, "pid": )', re.MULTILINE)
_BACKSLASH = re.compile(r'\\(["\\/bfnrt]|u[0-9a-fA-F]{4})?')
_NO_VALUE = re.compile(r'(?<=": )(-?inf|-?nan|N/A|)(?=,|\r?\n *\}|\})')
_CONTROL = re.compile(r"[\0-\x08\x0b\x0c\x0e-\x1f]")


def may_need_mending(text: bytearray) -> bool:
    """A file that is cut short does not."""
    return b'"traceEvents"' in text and text[-100:].rstrip().endswith(b"}")


def mended(text: bytearray) -> str:
    result = _NAME.sub(_escaped_name, text.decode("utf-8-sig", errors="replace"))
    result = _BACKSLASH.sub(lambda match: match[0] if match[1] else r"\\", result)
    return _NO_VALUE.sub("null", _CONTROL.sub("\N{REPLACEMENT CHARACTER}", result))


def _escaped_name(match: re.Match[str]) -> str:
    try:
        json.loads(match[2])
    except ValueError:
        return match[1] + json.dumps(match[2][1:-1])
    return match[0]
