"""Waits that protect nothing, cover too much, or hide in an innocent line."""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import cupy as cp
import cupyx
import numpy as np
from numba import cuda

from .kernels import (
    BLOCKS,
    BRIEF,
    LAUNCH,
    ONE,
    SPINS,
    THREADS,
    N,
    on_device,
    slow_add,
    slow_double,
    slow_increment,
    slow_polynomial,
)

sync = cuda.synchronize


class Integrator:
    def __init__(self, cautious):
        self.cautious = cautious
        self.stream = cp.cuda.Stream(non_blocking=True)
        with self.stream:
            self.state = cp.zeros(N, np.float32)

    def step(self):
        with self.stream:
            slow_add(*LAUNCH, (self.state, ONE, SPINS))
        if self.cautious:
            self.stream.record().synchronize()

    def result(self):
        return self.state.get(stream=self.stream)


class AliasedSyncAfterEachStage:
    """An alias of cuda.synchronize follows each launch on the default stream."""

    EXPECT = "needless-sync"

    @staticmethod
    def broken():
        src, dst = on_device(1), on_device(0)
        for _ in range(3):
            slow_double[BLOCKS, THREADS](src, dst, SPINS)
            sync()
            src, dst = dst, src
        return src.copy_to_host()

    @staticmethod
    def fixed():
        src, dst = on_device(1), on_device(0)
        for _ in range(3):
            slow_double[BLOCKS, THREADS](src, dst, SPINS)
            src, dst = dst, src
        assert (src.copy_to_host() == 8).all()


class CautiousIntegrator:
    """A method waits on an event after each step of a single stream."""

    EXPECT = "needless-sync"

    @staticmethod
    def broken():
        integrator = Integrator(cautious=True)
        for _ in range(3):
            integrator.step()
        return integrator.result()

    @staticmethod
    def fixed():
        integrator = Integrator(cautious=False)
        for _ in range(3):
            integrator.step()
        assert (integrator.result() == 3).all()


class AutoSynchronizeAroundEveryLaunch:
    """Numba's auto_synchronize waits after each launch, though only the last block needs it."""

    EXPECT = "needless-sync"

    @staticmethod
    def broken():
        stream = cuda.stream()
        depth = on_device(0)
        host = cuda.pinned_array(N, np.float32)
        for _ in range(3):
            with stream.auto_synchronize():
                slow_increment[BLOCKS, THREADS, stream](depth, SPINS)
        with stream.auto_synchronize():
            depth.copy_to_host(host, stream=stream)
        return host.copy()

    @staticmethod
    def fixed():
        stream = cuda.stream()
        depth = on_device(0)
        host = cuda.pinned_array(N, np.float32)
        for _ in range(3):
            slow_increment[BLOCKS, THREADS, stream](depth, SPINS)
        with stream.auto_synchronize():
            depth.copy_to_host(host, stream=stream)
        assert (host == 3).all()


class PreviewWaitsForTheFullRender:
    """A quick preview is awaited with a device wait, which also covers a long render."""

    EXPECT = "device-wide-sync"

    @staticmethod
    def broken():
        jobs = SimpleNamespace(render=cuda.stream(), preview=cuda.stream())
        scene, sketch = on_device(0), on_device(0)
        thumbnail = cuda.pinned_array(N, np.float32)
        for _ in range(4):
            slow_increment[BLOCKS, THREADS, jobs.render](scene, SPINS)
        slow_increment[BLOCKS, THREADS, jobs.preview](sketch, BRIEF)
        sketch.copy_to_host(thumbnail, stream=jobs.preview)
        sync()
        shown = thumbnail.min()
        return shown, scene.copy_to_host()

    @staticmethod
    def fixed():
        jobs = SimpleNamespace(render=cuda.stream(), preview=cuda.stream())
        scene, sketch = on_device(0), on_device(0)
        thumbnail = cuda.pinned_array(N, np.float32)
        for _ in range(4):
            slow_increment[BLOCKS, THREADS, jobs.render](scene, SPINS)
        slow_increment[BLOCKS, THREADS, jobs.preview](sketch, BRIEF)
        sketch.copy_to_host(thumbnail, stream=jobs.preview)
        jobs.preview.synchronize()
        shown = thumbnail.min()
        assert shown == 1
        assert (scene.copy_to_host() == 4).all()


class RequestHandlerWaitsForTraining:
    """A handler thread waits for the whole device while the main thread's training runs."""

    EXPECT = "device-wide-sync"

    @staticmethod
    def broken():
        training, serving = cp.cuda.Stream(non_blocking=True), cp.cuda.Stream(non_blocking=True)
        response = cupyx.zeros_pinned(N, np.float32)
        with serving:
            query = cp.ones(N, np.float32)

        def handle():
            with serving:
                slow_add(*LAUNCH, (query, ONE, BRIEF))
                query.get(out=response, blocking=False)
            cp.cuda.runtime.deviceSynchronize()
            return float(response[0])

        with training, ThreadPoolExecutor(1, initializer=cp.cuda.Device().use) as pool:
            model = cp.zeros(N, np.float32)
            for _ in range(6):
                slow_add(*LAUNCH, (model, ONE, SPINS))
            served = pool.submit(handle).result()
            return served, model.get()

    @staticmethod
    def fixed():
        training, serving = cp.cuda.Stream(non_blocking=True), cp.cuda.Stream(non_blocking=True)
        response = cupyx.zeros_pinned(N, np.float32)
        with serving:
            query = cp.ones(N, np.float32)

        def handle():
            with serving:
                slow_add(*LAUNCH, (query, ONE, BRIEF))
                query.get(out=response, blocking=False)
            serving.synchronize()
            return float(response[0])

        with training, ThreadPoolExecutor(1, initializer=cp.cuda.Device().use) as pool:
            model = cp.zeros(N, np.float32)
            for _ in range(6):
                slow_add(*LAUNCH, (model, ONE, SPINS))
            served = pool.submit(handle).result()
            assert served == 2
            assert (model.get() == 6).all()


class CoefficientsLeftOnTheHost:
    """Two coefficients in a NumPy array make each launch wait for their copy back."""

    EXPECT = "hidden-sync"

    @staticmethod
    def broken():
        settings = {"coefficients": np.array([1, 2], np.float32)}
        x = on_device(0)
        for _ in range(3):
            slow_polynomial[BLOCKS, THREADS](
                x,
                settings["coefficients"],
                SPINS,
            )
        return x.copy_to_host()

    @staticmethod
    def fixed():
        settings = {"coefficients": np.array([1, 2], np.float32)}
        settings["coefficients"] = cuda.to_device(settings["coefficients"])
        x = on_device(0)
        for _ in range(3):
            slow_polynomial[BLOCKS, THREADS](
                x,
                settings["coefficients"],
                SPINS,
            )
        assert (x.copy_to_host() == 7).all()


class CountingHitsByListingThem:
    """flatnonzero must learn its result's size, so counting with it stalls every round."""

    EXPECT = "hidden-sync"

    @staticmethod
    def broken():
        level = cp.zeros(N, np.float32)
        hits = cp.zeros((), np.int64)
        for _ in range(3):
            slow_add(*LAUNCH, (level, ONE, SPINS))
            hits += len(cp.flatnonzero(level > 1.5))
        return hits.get()

    @staticmethod
    def fixed():
        level = cp.zeros(N, np.float32)
        hits = cp.zeros((), np.int64)
        for _ in range(3):
            slow_add(*LAUNCH, (level, ONE, SPINS))
            hits += cp.count_nonzero(level > 1.5)
        assert hits.get() == 2 * N


class PoolTrimmedMidRun:
    """Returning a pool's spare blocks to the driver stalls the host behind a running kernel."""

    EXPECT = "hidden-sync"

    @staticmethod
    def broken():
        pool = cp.cuda.MemoryPool()
        with cp.cuda.using_allocator(pool.malloc):
            workspace = cp.empty(1 << 22, np.float32)
        del workspace
        heat = cp.zeros(N, np.float32)
        slow_add(*LAUNCH, (heat, ONE, SPINS))
        pool.free_all_blocks()
        slow_add(*LAUNCH, (heat, ONE, SPINS))
        return heat.get()

    @staticmethod
    def fixed():
        pool = cp.cuda.MemoryPool()
        with cp.cuda.using_allocator(pool.malloc):
            workspace = cp.empty(1 << 22, np.float32)
        del workspace
        pool.free_all_blocks()
        heat = cp.zeros(N, np.float32)
        slow_add(*LAUNCH, (heat, ONE, SPINS))
        slow_add(*LAUNCH, (heat, ONE, SPINS))
        assert (heat.get() == 2).all()
