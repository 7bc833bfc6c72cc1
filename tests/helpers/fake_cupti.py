"""Calls the native callback as CUPTI does, with a real recorder behind it and no driver."""

import contextlib
import ctypes
import itertools
import struct
import sys
import time
from typing import NamedTuple

from cuda.bindings import driver as cuda
from cupti import cupti

from sync_widgets.sources.cupti import callback, driver
from sync_widgets.sources.cupti.contexts import Contexts
from sync_widgets.sources.cupti.memory.kernel_catalog import KernelCatalog
from sync_widgets.sources.cupti.recorder import Recorder
from sync_widgets.sources.rawlog.log import RawMachine, empty_log

WORD = ctypes.c_uint64
DRIVER_CALLS = 1
DEVICE, PINNED, SIZE = 0x7F00_0000_0000, 0x7E00_0000_0000, 1 << 20  # allocations lie side by side
_Clock = ctypes.CFUNCTYPE(None, ctypes.POINTER(WORD))
_Callback = ctypes.CFUNCTYPE(None, WORD, ctypes.c_int, ctypes.c_int, WORD)


class CallbackData(ctypes.Structure):
    _fields_ = (
        ("site", ctypes.c_int),
        ("name", WORD),
        ("arguments", WORD),
        ("result", ctypes.POINTER(ctypes.c_int)),
        ("symbol", ctypes.c_char_p),
        ("context", WORD),
        ("context_uid", ctypes.c_uint32),
        ("kept", ctypes.POINTER(WORD)),
        ("correlation", ctypes.c_uint32),
    )


class Array(NamedTuple):
    address: int
    length: int = 8

    def as_structure(self):
        return struct.pack("<QQQQ", self.address, self.length, self.length, 4)


class Cupti:
    def __init__(self):
        self.sizes, self.library, self.generation = {}, "cupy", 0
        self.now = time.time_ns
        self._clock = _Clock(lambda now: now.__setitem__(0, self.now()))
        self._correlations = itertools.count(1)

    def connect(self, handlers):
        clock = ctypes.cast(self._clock, ctypes.c_void_p).value
        address, self._data = callback.addresses(clock)
        callback.connect(handlers)
        self._callback = _Callback(address)

    def call(self, api, *words, sites=(0, 1), domain=DRIVER_CALLS, kept=0, result=0, **fields):
        arguments = (WORD * 9)(*words)
        fields = {"correlation": next(self._correlations)} | fields
        data = CallbackData(arguments=ctypes.addressof(arguments), **fields)
        data.kept, data.result = ctypes.pointer(WORD(kept)), ctypes.pointer(ctypes.c_int(result))
        for data.site in sites:
            entry_point = int(cupti.DriverApiTraceCbid[api])
            self._callback(self._data, domain, entry_point, ctypes.addressof(data))

    def launch(self, *values, function=0x100, stream=0, grid=1, attributes=None, bare=False):
        """An array goes as CuPy's structure or as a bare pointer, and a number as 32 bits."""
        packed = [
            struct.pack("<i", value)
            if type(value) is int
            else value.as_structure()[: 8 if bare else None]
            for value in values
        ]
        self.sizes[function] = list(map(len, packed))
        buffers = list(map(ctypes.create_string_buffer, packed))
        pointers = (WORD * len(values))(*map(ctypes.addressof, buffers))
        at = ctypes.addressof(pointers)
        if attributes is None:
            self.call("cuLaunchKernel", function, grid, 1, 1, 0, stream, at, symbol=b"kernel")
        else:
            given = (WORD * 9 * len(attributes))(*attributes)  # each an id and a value
            setup = (WORD * 7)(grid, 1, 1, 0, stream, ctypes.addressof(given), len(attributes))
            self.call("cuLaunchKernelEx", ctypes.addressof(setup), function, at, symbol=b"kernel")

    def allocate(self, address):
        self.generation += 1
        result = WORD(address)
        self.call("cuMemAlloc_v2", ctypes.addressof(result), SIZE)

    def attributes(self, _count, _wanted, address):
        kind = {DEVICE >> 32: 2, PINNED >> 32: 1}.get(address >> 32, 0)
        start = address - address % SIZE
        return cuda.CUresult.CUDA_SUCCESS, (kind, 0, start, SIZE, start)

    def patch(self, monkeypatch):
        for owner, name, stand_in in (
            (cupti, "get_timestamp", time.time_ns),
            (cuda, "cuPointerGetAttributes", self.attributes),
            (cuda, "cuPointerGetAttribute", lambda *_: (cuda.CUresult.CUDA_SUCCESS, 0)),
            (driver, "parameter_sizes", self.sizes.__getitem__),
            (driver, "module_of", lambda _: 1),
            (driver, "result_name", str),
            (Contexts, "identify", lambda _, _api, args: args.pop("contexts", None)),
            (Contexts, "of_stream", lambda *_: None),
            (KernelCatalog, "describe_all", lambda *_: None),
            (driver, "describe_stream", lambda *_: (self.generation, None)),
            (Recorder, "calling_library", lambda *_: self.library),
        ):
            monkeypatch.setattr(owner, name, stand_in)

    @contextlib.contextmanager
    def recording(self, checks=True):
        log = empty_log(RawMachine(card="", driver="", date="", libraries={}), checks)
        recorder = Recorder(log, sys._getframe(2))
        recorder._writer.sites._own_package = None  # or this file would be the user's too
        recorder.array_readers[Array] = lambda array: (array.address, 4, (array.length,), (4,))
        self.connect(recorder.calls)
        try:
            with recorder.watching_python():
                log["start"] = time.time_ns()
                yield log
                log["end"] = time.time_ns()
        finally:
            callback.disconnect()
            recorder.finish()
