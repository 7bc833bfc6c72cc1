"""Correct programs that tempt a false alarm."""

import cupy as cp
import cupyx
import numpy as np
from numba import cuda

from .kernels import (
    BLOCK,
    GRID,
    HALF,
    ROUNDS,
    SLOW,
    N,
    add_one,
    fill,
    fill_even,
    fill_odd,
    fill_range,
    paint,
    raw_fill,
    raw_relax,
    raw_relax_and_add,
    relax,
    smooth_halo,
    smooth_interior,
    tally,
    zeros,
)


@cuda.reduce
def add_up(a, b):
    return a + b


def summarise(values):
    return {"low": values.min(), "high": values.max()}


class InteriorAndHaloByArguments:
    """One kernel gets the whole array three times, and its arguments keep the parts apart."""

    ALLOWED = ("possible-race",)

    @staticmethod
    def fixed():
        interior, halo = cuda.stream(), cuda.stream()
        field = zeros()
        fill_range[128, 64, interior](field, 16, N - 16, 1.0)
        fill_range[128, 64, halo](field, 0, 16, 2.0)
        fill_range[128, 64, halo](field, N - 16, N, 2.0)
        assert field.copy_to_host().sum() == N + 32


class InteriorAndHaloByKernels:
    """Two kernels get the same whole arrays; one writes the ends and the other the rest."""

    ALLOWED = ("possible-race",)

    @staticmethod
    def fixed():
        interior, halo = cuda.stream(), cuda.stream()
        old, new = cuda.to_device(np.ones(N, np.float32)), zeros()
        smooth_interior[128, 64, interior](old, new)
        smooth_halo[128, 64, halo](old, new)
        assert (new.copy_to_host() == 1).all()


class RedAndBlack:
    """Two streams each write one colour of a chequerboard."""

    ALLOWED = ("possible-race",)

    @staticmethod
    def fixed():
        red, black = cuda.stream(), cuda.stream()
        board = zeros((256, 256))
        paint[(16, 16), (16, 16), red](board, 0, 1.0)
        paint[(16, 16), (16, 16), black](board, 1, 3.0)
        assert board.copy_to_host().mean() == 2


class EvenAndOddByKernels:
    """Both kernels index the whole array by thread id, and never meet."""

    ALLOWED = ("possible-race",)

    @staticmethod
    def fixed():
        one, two = cuda.stream(), cuda.stream()
        field = zeros()
        fill_even[128, 64, one](field, 1.0)
        fill_odd[128, 64, two](field, 3.0)
        assert field.copy_to_host().mean() == 2


class EvenAndOddByViews:
    """Interleaved views span the same addresses and share no byte."""

    @staticmethod
    def fixed():
        one, two = cuda.stream(), cuda.stream()
        field = zeros()
        even, odd = field[::2], field[1::2]
        fill[128, 64, one](even, 1.0)
        fill[128, 64, two](odd, 3.0)
        assert field.copy_to_host().mean() == 2


class RawKernelBoundedByLength:
    """The grid is larger than the slice, and the kernel's length check keeps it inside."""

    @staticmethod
    def fixed():
        one, two = cp.cuda.Stream(), cp.cuda.Stream()
        signal = cp.zeros(N, np.float32)
        with one:
            raw_fill(GRID, BLOCK, (signal[:HALF], np.float32(1), np.int32(HALF)))
        with two:
            raw_fill(GRID, BLOCK, (signal[HALF:], np.float32(3), np.int32(HALF)))
        assert signal.get().mean() == 2


class TwoReaders:
    """Two streams read one array, through a pointer that is not declared const."""

    @staticmethod
    def fixed():
        streams = [cp.cuda.Stream(), cp.cuda.Stream()]
        source = cp.ones(N, np.float32)
        results = [cp.zeros(N, np.float32) for _ in streams]
        for stream, result in zip(streams, results, strict=True):
            with stream:
                raw_relax_and_add(GRID, BLOCK, (source, result, ROUNDS))
        assert ((results[0] + results[1]).get() == 6).all()


class TwoAtomicAdders:
    """Atomic additions from two streams give the same total in any order."""

    @staticmethod
    def fixed():
        one, two = cuda.stream(), cuda.stream()
        bins = zeros(64)
        tally[128, 64, one](bins)
        tally[128, 64, two](bins)
        assert (bins.copy_to_host() == 256).all()


class PinnedRingBuffer:
    """A slot is refilled only after its own upload, while the other slot's is pending."""

    @staticmethod
    def fixed():
        stream = cp.cuda.Stream(non_blocking=True)
        ring = cupyx.empty_pinned((2, N), np.float32)
        uploaded = [cp.cuda.Event(disable_timing=True) for _ in range(2)]
        with stream:
            batch, work, total = (
                cp.empty(N, np.float32),
                cp.zeros(N, np.float32),
                cp.zeros(N, np.float32),
            )
            for step in range(6):
                slot = step % 2
                if step >= 2:
                    uploaded[slot].synchronize()
                ring[slot] = step
                batch.set(ring[slot])
                uploaded[slot].record()
                raw_relax_and_add(GRID, BLOCK, (batch, work, np.int32(SLOW // 2)))
                total += work
            assert (total.get() == 15 + 6 * 2).all()


class OnlyDescribesPendingBuffer:
    """Shape, length, type and a new view read none of a pending buffer's bytes."""

    @staticmethod
    def fixed():
        stream = cuda.stream()
        landing = cuda.pinned_array(N, np.float32)
        field = zeros()
        relax[128, 64, stream](field, SLOW)
        field.copy_to_host(landing, stream=stream)
        assert landing.shape == (len(landing),)
        assert landing.nbytes == landing.size * landing.dtype.itemsize
        tail = landing[HALF:]
        rows = landing.reshape(128, 64)
        stream.synchronize()
        assert tail.sum() == N
        assert rows[3, 5] == 2


class KeepsPendingBuffersInAList:
    """Pending buffers are stored and passed about, and read only after their own waits."""

    @staticmethod
    def fixed():
        streams = [cuda.stream() for _ in range(3)]
        fields = [zeros() for _ in streams]
        buffers = [cuda.pinned_array(N, np.float32) for _ in streams]
        pending, by_number = [], {}
        for k, stream in enumerate(streams):
            relax[128, 64, stream](fields[k], SLOW)
            landing = fields[k].copy_to_host(buffers[k], stream=stream)
            pending.append((stream, landing))
            by_number[k] = landing
            assert isinstance(landing, np.ndarray)
        for stream, landing in pending:
            stream.synchronize()
            assert landing.sum() == 2 * N


class ReadsBufferBeingUploaded:
    """The host and a pending upload both only read the pinned buffer."""

    @staticmethod
    def fixed():
        stream = cuda.stream()
        staging = cuda.pinned_array(N, np.float32)
        staging[:] = 1
        field = zeros()
        relax[128, 64, stream](field, SLOW)
        field.copy_to_device(staging, stream=stream)
        checksum = staging.sum()
        assert field.copy_to_host().sum() == checksum


class WaitGuardsReadInHelper:
    """The wait looks idle, because the read that it guards is in a helper and more work follows."""

    @staticmethod
    def fixed():
        stream = cuda.stream()
        landing = cuda.pinned_array(N, np.float32)
        field = zeros()
        relax[128, 64, stream](field, SLOW)
        field.copy_to_host(landing, stream=stream)
        stream.synchronize()
        assert summarise(landing) == {"low": 2, "high": 2}
        add_one[128, 64, stream](field, field)
        assert (field.copy_to_host() == 3).all()


class WaitGuardsAnotherStreamsKernel:
    """The host reads nothing after the wait, which is all that orders the two streams."""

    @staticmethod
    def fixed():
        one, two = cp.cuda.Stream(non_blocking=True), cp.cuda.Stream(non_blocking=True)
        with one:
            signal = cp.zeros(N, np.float32)
            raw_relax(GRID, BLOCK, (signal, ROUNDS))
        one.synchronize()
        with two:
            assert ((signal + 1).get() == 3).all()


class OrderedThroughAThirdStream:
    """The consumer waits for a stream that never touches the data but waited for the producer."""

    @staticmethod
    def fixed():
        producer, relay, consumer = (cp.cuda.Stream(non_blocking=True) for _ in range(3))
        with producer:
            signal = cp.zeros(N, np.float32)
            raw_relax(GRID, BLOCK, (signal, ROUNDS))
        relay.wait_event(producer.record())
        consumer.wait_event(relay.record())
        with consumer:
            assert ((signal + 1).get() == 3).all()


class OrderedByTheDefaultStream:
    """Three dependent steps with no event: the middle one, on the legacy stream, orders them."""

    @staticmethod
    def fixed():
        one, two = cuda.stream(), cuda.stream()
        field = zeros()
        relax[128, 64, one](field, SLOW)
        add_one[128, 64](field, field)
        add_one[128, 64, two](field, field)
        assert (field.copy_to_host() == 4).all()


class LegacySyncCoversBlockingStream:
    """Waiting for the legacy stream also waits for a blocking stream's download."""

    @staticmethod
    def fixed():
        landing = cupyx.zeros_pinned(N, np.float32)
        with cp.cuda.Stream() as stream:
            signal = cp.zeros(N, np.float32)
            raw_relax(GRID, BLOCK, (signal, ROUNDS))
        signal.get(stream=stream, out=landing, blocking=False)
        cp.cuda.Stream.null.synchronize()
        assert landing.sum() == 2 * N


class PlainPinnedCopiesAreComplete:
    """Plain copies from and to pinned memory have finished when they return."""

    @staticmethod
    def fixed():
        owner = cp.cuda.Stream(non_blocking=True)
        side = cuda.external_stream(owner.ptr)
        staging = cuda.pinned_array(N, np.float32)
        staging[:] = 1
        samples = cuda.to_device(staging)
        staging[:] = 0
        add_one[128, 64, side](samples, samples)
        side.synchronize()
        samples.copy_to_host(staging)
        assert staging.sum() == 2 * N


class PageableSourceReusedAtOnce:
    """cp.asarray() takes a private copy of pageable input, so the host may refill it."""

    @staticmethod
    def fixed():
        batch = np.empty(N, np.float32)
        with cp.cuda.Stream(non_blocking=True):
            total = cp.zeros(N, np.float32)
            raw_relax(GRID, BLOCK, (total, ROUNDS))
            for value in (1, 2, 3):
                batch[:] = value
                total += cp.asarray(batch)
            assert (total.get() == 8).all()


class ReductionReturnsItsValue:
    """cuda.reduce launches and downloads in one call, and no argument of it is a NumPy array."""

    @staticmethod
    def fixed():
        field = zeros()
        relax[128, 64](field, SLOW)
        assert add_up(field) == 2 * N
