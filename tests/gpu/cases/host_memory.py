"""The host touches memory that the GPU may still be using, in the many ways Python allows."""

import cupy as cp
import cupyx
import numpy as np
from numba import cuda

from .kernels import BLOCK, GRID, ROUNDS, SLOW, N, fill, raw_relax, relax, relax_and_add, zeros


def peak(landing):
    return max(landing[0], landing[-1])


class Recorder:
    def __init__(self):
        self.stream = cp.cuda.Stream(non_blocking=True)
        self.frames = cupyx.zeros_pinned(N, np.float32)
        with self.stream:
            self.signal = cp.zeros(N, np.float32)

    def start(self):
        with self.stream:
            raw_relax(GRID, BLOCK, (self.signal, ROUNDS))
            self.signal.get(out=self.frames, blocking=False)

    def level(self):
        return self.frames.mean()


class MappedMemoryReadEarly:
    """A kernel writes straight into host memory, and the host does not wait for it."""

    EXPECT = "race"
    ARRAY = "readings"

    @staticmethod
    def broken():
        stream = cuda.stream()
        readings = cuda.mapped_array(N, np.float32)
        readings[:] = 0
        relax[128, 64, stream](readings, SLOW)
        first = readings[0]
        stream.synchronize()
        return first

    @staticmethod
    def fixed():
        stream = cuda.stream()
        readings = cuda.mapped_array(N, np.float32)
        readings[:] = 0
        relax[128, 64, stream](readings, SLOW)
        stream.synchronize()
        assert readings[0] == 2


class MappedInputChangedEarly:
    """The host changes mapped memory that a kernel is still reading."""

    EXPECT = "race"
    ARRAY = "settings"

    @staticmethod
    def broken():
        stream = cuda.stream()
        settings = cuda.mapped_array(N, np.float32)
        settings[:] = 1
        result = zeros()
        relax_and_add[128, 64, stream](settings, result, SLOW)
        settings[:] = 5
        return result.copy_to_host()

    @staticmethod
    def fixed():
        stream = cuda.stream()
        settings = cuda.mapped_array(N, np.float32)
        settings[:] = 1
        result = zeros()
        relax_and_add[128, 64, stream](settings, result, SLOW)
        stream.synchronize()
        settings[:] = 5
        assert (result.copy_to_host() == 3).all()


class ManagedMemoryReadEarly:
    """Managed memory moves by itself, but does not wait by itself."""

    EXPECT = "race"
    ARRAY = "unified"

    @staticmethod
    def broken():
        unified = cuda.managed_array(N, np.float32)
        unified[:] = 0
        relax[128, 64](unified, SLOW)
        last = unified[N - 1]
        cuda.synchronize()
        return last

    @staticmethod
    def fixed():
        unified = cuda.managed_array(N, np.float32)
        unified[:] = 0
        relax[128, 64](unified, SLOW)
        cuda.synchronize()
        assert unified[N - 1] == 2


class ReadInHelper:
    """The early read is inside a helper function."""

    EXPECT = "race"
    ARRAY = "landing"

    @staticmethod
    def broken():
        stream = cuda.stream()
        landing = cuda.pinned_array(N, np.float32)
        field = zeros()
        relax[128, 64, stream](field, SLOW)
        field.copy_to_host(landing, stream=stream)
        highest = peak(landing)
        stream.synchronize()
        return highest

    @staticmethod
    def fixed():
        stream = cuda.stream()
        landing = cuda.pinned_array(N, np.float32)
        field = zeros()
        relax[128, 64, stream](field, SLOW)
        field.copy_to_host(landing, stream=stream)
        stream.synchronize()
        assert peak(landing) == 2


class ReadThroughAttribute:
    """One method starts the download and another reads it."""

    EXPECT = "race"
    ARRAY = "frames"

    @staticmethod
    def broken():
        recorder = Recorder()
        recorder.start()
        level = recorder.level()
        recorder.stream.synchronize()
        return level

    @staticmethod
    def fixed():
        recorder = Recorder()
        recorder.start()
        recorder.stream.synchronize()
        assert recorder.level() == 2


class ReadByNumpyFunction:
    """The pending buffer is never indexed, only handed to NumPy."""

    EXPECT = "race"
    ARRAY = "landing"

    @staticmethod
    def broken():
        landing = cupyx.zeros_pinned(N, np.float32)
        signal = cp.zeros(N, np.float32)
        raw_relax(GRID, BLOCK, (signal, ROUNDS))
        cp.asnumpy(signal, out=landing, blocking=False)
        energy = np.dot(landing, landing)
        cp.cuda.get_current_stream().synchronize()
        return energy

    @staticmethod
    def fixed():
        landing = cupyx.zeros_pinned(N, np.float32)
        signal = cp.zeros(N, np.float32)
        raw_relax(GRID, BLOCK, (signal, ROUNDS))
        cp.asnumpy(signal, out=landing, blocking=False)
        cp.cuda.get_current_stream().synchronize()
        assert np.dot(landing, landing) == 4 * N


class ReadInComprehension:
    """The early reads are inside a comprehension."""

    EXPECT = "race"
    ARRAY = "landing"

    @staticmethod
    def broken():
        stream = cuda.stream()
        landing = cuda.pinned_array(N, np.float32)
        field = zeros()
        with stream.auto_synchronize():
            relax[128, 64, stream](field, SLOW)
            field.copy_to_host(landing, stream=stream)
            return [float(landing[i]) for i in range(0, N, 1024)]

    @staticmethod
    def fixed():
        stream = cuda.stream()
        landing = cuda.pinned_array(N, np.float32)
        field = zeros()
        with stream.auto_synchronize():
            relax[128, 64, stream](field, SLOW)
            field.copy_to_host(landing, stream=stream)
        assert [float(landing[i]) for i in range(0, N, 1024)] == [2.0] * 8


class ReadsTheHalfStillInFlight:
    """The event covers the first half's download, and the host reads the second half."""

    EXPECT = "race"
    ARRAY = "landing"

    @staticmethod
    def broken():
        stream, first_landed = cuda.stream(), cuda.event(timing=False)
        landing = cuda.pinned_array(2 * N, np.float32)
        front, back = zeros(), zeros()
        fill[128, 64, stream](front, 1.0)
        front.copy_to_host(landing[:N], stream=stream)
        first_landed.record(stream)
        relax[128, 64, stream](back, SLOW)
        back.copy_to_host(landing[N:], stream=stream)
        first_landed.synchronize()
        total = landing[:N].sum()
        total += landing[N:].sum()
        stream.synchronize()
        return total

    @staticmethod
    def fixed():
        stream, first_landed = cuda.stream(), cuda.event(timing=False)
        landing = cuda.pinned_array(2 * N, np.float32)
        front, back = zeros(), zeros()
        fill[128, 64, stream](front, 1.0)
        front.copy_to_host(landing[:N], stream=stream)
        first_landed.record(stream)
        relax[128, 64, stream](back, SLOW)
        back.copy_to_host(landing[N:], stream=stream)
        first_landed.synchronize()
        total = landing[:N].sum()
        stream.synchronize()
        total += landing[N:].sum()
        assert total == 3 * N


class RefilledThroughOutArgument:
    """NumPy writes the next batch into a pinned buffer whose upload is still queued."""

    EXPECT = "race"
    ARRAY = "staging"

    @staticmethod
    def broken():
        stream = cp.cuda.Stream(non_blocking=True)
        staging = cupyx.zeros_pinned(N, np.float32)
        ones = np.ones(N, np.float32)
        with stream:
            signal, batch = cp.zeros(N, np.float32), cp.empty(N, np.float32)
            raw_relax(GRID, BLOCK, (signal, ROUNDS))
            batch.set(staging)
            np.multiply(ones, 5, out=staging)
            return batch.get()

    @staticmethod
    def fixed():
        stream = cp.cuda.Stream(non_blocking=True)
        staging = cupyx.zeros_pinned(N, np.float32)
        ones = np.ones(N, np.float32)
        with stream:
            signal, batch = cp.zeros(N, np.float32), cp.empty(N, np.float32)
            raw_relax(GRID, BLOCK, (signal, ROUNDS))
            batch.set(staging)
            stream.synchronize()
            np.multiply(ones, 5, out=staging)
            assert (batch.get() == 0).all()


class RegisteredArrayReadEarly:
    """Pinning an ordinary array in place makes its download truly asynchronous."""

    EXPECT = "race"
    ARRAY = "landing"

    @staticmethod
    def broken():
        stream = cuda.stream()
        landing = np.zeros(1 << 18, np.float32)
        field = zeros(landing.size)
        with cuda.pinned(landing):
            relax[landing.size // 256, 256, stream](field, SLOW // 20)
            field.copy_to_host(landing, stream=stream)
            total = landing.sum()
            stream.synchronize()
        return total

    @staticmethod
    def fixed():
        stream = cuda.stream()
        landing = np.zeros(1 << 18, np.float32)
        field = zeros(landing.size)
        with cuda.pinned(landing):
            relax[landing.size // 256, 256, stream](field, SLOW // 20)
            field.copy_to_host(landing, stream=stream)
            stream.synchronize()
        assert landing.sum() == 2 * landing.size
