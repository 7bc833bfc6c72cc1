"""Several host threads. Start, join and a future's result order calls, not GPU work."""

import queue
import threading
from concurrent.futures import ThreadPoolExecutor

import cupy as cp
import cupyx
import numpy as np
from numba import cuda

from .kernels import BLOCK, GRID, SLOW, N, add_one, raw_relax, relax, zeros


class JoinDoesNotWaitForTheGpu:
    """The worker has ended, but the kernel that it launched has not."""

    EXPECT = "race"
    ARRAY = "field"

    @staticmethod
    def broken():
        theirs, ours = cuda.stream(), cuda.stream()
        field, result = zeros(), zeros()

        def produce():
            relax[128, 64, theirs](field, 2 * SLOW)

        worker = threading.Thread(target=produce)
        worker.start()
        worker.join()
        add_one[128, 64, ours](field, result)
        return result.copy_to_host()

    @staticmethod
    def fixed():
        theirs, ours = cuda.stream(), cuda.stream()
        field, result = zeros(), zeros()

        def produce():
            relax[128, 64, theirs](field, 2 * SLOW)
            theirs.synchronize()

        worker = threading.Thread(target=produce)
        worker.start()
        worker.join()
        add_one[128, 64, ours](field, result)
        assert (result.copy_to_host() == 3).all()


class EachThreadHasItsOwnDefaultStream:
    """One handle for the per-thread stream means a different stream on each thread."""

    EXPECT = "race"
    ARRAY = "field"

    @staticmethod
    def broken():
        stream = cuda.per_thread_default_stream()
        field, result = zeros(), zeros()
        landing = cuda.pinned_array(N, np.float32)

        def consume():
            add_one[128, 64, stream](field, result)
            result.copy_to_host(landing, stream=stream)
            stream.synchronize()

        relax[128, 64, stream](field, 2 * SLOW)
        worker = threading.Thread(target=consume)
        worker.start()
        worker.join()
        first = landing[0]
        stream.synchronize()
        return first

    @staticmethod
    def fixed():
        stream = cuda.per_thread_default_stream()
        field, result = zeros(), zeros()
        landing = cuda.pinned_array(N, np.float32)

        def consume():
            add_one[128, 64, stream](field, result)
            result.copy_to_host(landing, stream=stream)
            stream.synchronize()

        relax[128, 64, stream](field, 2 * SLOW)
        stream.synchronize()
        worker = threading.Thread(target=consume)
        worker.start()
        worker.join()
        assert landing[0] == 3


class FutureDoneBeforeItsDownload:
    """The future is done once the download is queued, not once it has landed."""

    EXPECT = "race"
    ARRAY = "landing"

    @staticmethod
    def broken():
        device, stream = cp.cuda.Device(), cp.cuda.Stream(non_blocking=True)
        landing = cupyx.zeros_pinned(N, np.float32)
        with stream:
            signal = cp.zeros(N, np.float32)

        def job():
            device.use()
            with stream:
                raw_relax(GRID, BLOCK, (signal, np.int32(2 * SLOW)))
                signal.get(out=landing, blocking=False)

        with ThreadPoolExecutor(1) as pool:
            pool.submit(job).result()
            total = landing.sum()
        stream.synchronize()
        return total

    @staticmethod
    def fixed():
        device, stream = cp.cuda.Device(), cp.cuda.Stream(non_blocking=True)
        landing = cupyx.zeros_pinned(N, np.float32)
        with stream:
            signal = cp.zeros(N, np.float32)

        def job():
            device.use()
            with stream:
                raw_relax(GRID, BLOCK, (signal, np.int32(2 * SLOW)))
                signal.get(out=landing, blocking=False)
            stream.synchronize()

        with ThreadPoolExecutor(1) as pool:
            pool.submit(job).result()
            assert landing.sum() == 2 * N


class TurnsTakenUnderALock:
    """Each thread finishes its update before it lets go of the lock, which a trace cannot see."""

    ALLOWED = ("possible-race",)

    @staticmethod
    def fixed():
        field, lock = zeros(), threading.Lock()

        def update(stream):
            with lock:
                add_one[128, 64, stream](field, field)
                stream.synchronize()

        streams = [cuda.stream(), cuda.stream()]
        workers = [threading.Thread(target=update, args=(stream,)) for stream in streams]
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.join()
        assert (field.copy_to_host() == 2).all()


class HandedOverThroughAQueue:
    """The producer's wait guards a read on another thread, which a queue holds back."""

    ALLOWED = ("possible-race",)

    @staticmethod
    def fixed():
        stream, mailbox = cuda.stream(), queue.Queue()
        landing = cuda.pinned_array(N, np.float32)
        field = zeros()

        def consume():
            return mailbox.get(timeout=60).sum()

        with ThreadPoolExecutor(1) as pool:
            total = pool.submit(consume)
            relax[128, 64, stream](field, SLOW)
            field.copy_to_host(landing, stream=stream)
            stream.synchronize()
            mailbox.put(landing)
            assert total.result() == 2 * N


class WaitGuardsReadOnAnotherThread:
    """The waiting thread never reads the buffer; the thread that it starts does."""

    @staticmethod
    def fixed():
        stream = cuda.stream()
        landing = cuda.pinned_array(N, np.float32)
        field = zeros()
        totals = []
        relax[128, 64, stream](field, SLOW)
        field.copy_to_host(landing, stream=stream)
        stream.synchronize()
        reader = threading.Thread(target=lambda: totals.append(landing.sum()))
        reader.start()
        reader.join()
        assert totals == [2 * N]
        assert (field.copy_to_host() == 2).all()
