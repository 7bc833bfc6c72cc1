"""Ordinary, correct CuPy, on one stream and on several. None of it deserves a race."""

from concurrent.futures import ThreadPoolExecutor

import cupy as cp
import cupyx
import numpy as np


def noise(*shape, seed=0):
    """Uniform on [0, 1), uploaded on the current stream."""
    return cp.asarray(np.random.default_rng(seed).random(shape, dtype=np.float32))


class SortAndRank:
    """Sorts, ranks and looks up quantiles."""

    @staticmethod
    def fixed():
        values = noise(2_000_000)
        order = cp.argsort(values)
        ordered = cp.sort(values)
        assert cp.array_equal(values[order], ordered).get()
        positions = cp.searchsorted(ordered, cp.asarray([0.25, 0.5, 0.75], np.float32))
        assert np.allclose(positions.get() / values.size, [0.25, 0.5, 0.75], atol=0.01)


class ColumnStatistics:
    """Reductions with and without an axis, and a running total."""

    @staticmethod
    def fixed():
        table = noise(4096, 1024)
        scores = (table - table.mean(axis=0)) / table.std(axis=0)
        extremes = cp.abs(scores).max(axis=1)
        running = cp.cumsum(table.sum(axis=1))
        assert 0 <= extremes.argmax().get() < 4096
        assert np.isclose(running[-1].get(), table.sum().get(), rtol=1e-3)
        assert abs(scores.var().get() - 1) < 0.01


class SelectAndScatter:
    """Fancy and mask indexing. A mask does make the host wait, though briefly here."""

    ALLOWED = ("hidden-sync",)

    @staticmethod
    def fixed():
        points = noise(1_000_000, 3)
        inside = points[(points**2).sum(axis=1) < 1]
        picks = cp.arange(0, len(inside), 7)
        sample = inside[picks]
        sample[sample < 0.1] = 0
        inside[picks] = sample
        assert abs(len(inside) / len(points) - np.pi / 6) < 0.01
        assert inside.min().get() == 0


class LeastSquares:
    """Matrix products, einsum and a linear solve."""

    @staticmethod
    def fixed():
        design = noise(8192, 256).astype(np.float64) - 0.5
        truth = cp.linspace(-1, 1, 256)
        observed = design @ truth
        fitted = cp.linalg.solve(design.T @ design, cp.einsum("ij,i->j", design, observed))
        assert cp.linalg.norm(fitted - truth).get() < 1e-6


class LowPassFilter:
    """Blurs an image in Fourier space."""

    @staticmethod
    def fixed():
        image = noise(1024, 1024)
        ky, kx = cp.fft.fftfreq(1024)[:, None], cp.fft.rfftfreq(1024)[None, :]
        spectrum = cp.fft.rfft2(image) * cp.exp(-200 * (kx**2 + ky**2)).astype(np.float32)
        blurred = cp.fft.irfft2(spectrum, s=image.shape)
        assert abs(cp.asnumpy(blurred).mean() - 0.5) < 0.01


class RandomWalkHistogram:
    """Random numbers, a cumulative sum along an axis, and a histogram."""

    @staticmethod
    def fixed():
        steps = cp.random.default_rng(1).standard_normal((40_000, 100), dtype=np.float32)
        ends = cp.cumsum(steps, axis=1)[:, -1]
        counts, _ = cp.histogram(cp.clip(ends, -49, 49), bins=50, range=(-50, 50))
        assert counts.get().sum() == 40_000


class HeatEquation:
    """A five-point stencil written with slices."""

    @staticmethod
    def fixed():
        u = cp.zeros((3072, 3072), np.float32)
        u[0] = 100
        for _ in range(10):
            u[1:-1, 1:-1] = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
        assert 0 < u[1, 1536].get() < 100


class ConjugateGradients:
    """A few steps that keep their scalars on the device."""

    @staticmethod
    def fixed():
        n = 4096
        matrix = cp.full((n, n), 1 / n, np.float64)
        diagonal = cp.arange(n)
        matrix[diagonal, diagonal] = cp.linspace(2, 3, n)
        b = cp.ones(n)
        x, r, p = cp.zeros(n), b.copy(), b.copy()
        rr = r @ r
        for _ in range(5):
            ap = matrix @ p
            alpha = rr / (p @ ap)
            x += alpha * p
            r -= alpha * ap
            rr, previous = r @ r, rr
            p = r + (rr / previous) * p
        assert cp.linalg.norm(matrix @ x - b).get() < 0.1


class KMeansOnASideStream:
    """Two k-means steps, wholly on a non-blocking stream."""

    @staticmethod
    def fixed():
        with cp.cuda.Stream(non_blocking=True):
            points = noise(200_000, 8)
            centres = points[:8].copy()
            for _ in range(2):
                distances = ((points[:, None, :] - centres[None, :, :]) ** 2).sum(axis=2)
                members = (distances.argmin(axis=1)[:, None] == cp.arange(8)).astype(np.float32)
                centres = (members.T @ points) / cp.maximum(members.sum(axis=0), 1)[:, None]
            assert abs(centres.get().mean() - 0.5) < 0.2


class StatisticsOnBlockingStreams:
    """Four blocking streams share a read-only input; the default stream gathers their answers."""

    @staticmethod
    def fixed():
        values = noise(2048, 1024)
        jobs = (cp.sum, cp.max, cp.std, lambda a: cp.sort(a.ravel())[a.size // 2])
        streams = [cp.cuda.Stream() for _ in jobs]
        answers = []
        for stream, job in zip(streams, jobs, strict=True):
            with stream:
                answers.append(job(values))
        total, highest, spread, median = cp.stack(answers).get()
        assert np.allclose(
            [total / values.size, highest, spread, median], [0.5, 1, 0.289, 0.5], atol=0.01
        )


class ProductsWithSharedWeights:
    """Non-blocking streams multiply their own rows by one matrix, between a fork and a join."""

    @staticmethod
    def fixed():
        main = cp.cuda.get_current_stream()
        weights, inputs = noise(1024, 1024) - 0.5, noise(3, 1024, 1024, seed=1)
        outputs = cp.empty_like(inputs)
        ready = main.record()
        streams = [cp.cuda.Stream(non_blocking=True) for _ in range(3)]
        for k, stream in enumerate(streams):
            stream.wait_event(ready)
            with stream:
                outputs[k] = cp.tanh(inputs[k] @ weights)
        for stream in streams:
            main.wait_event(stream.record())
        assert cp.abs(outputs).max().get() <= 1.001


class SpectraOnTwoStreams:
    """Two FFTs at once. Their sizes differ, since equal ones would share a plan's work area."""

    @staticmethod
    def fixed():
        streams = [cp.cuda.Stream(non_blocking=True) for _ in range(2)]
        peaks = []
        for stream, n in zip(streams, (1 << 20, 1 << 21), strict=True):
            with stream:
                wave = cp.sin(cp.arange(n) * (2 * np.pi * 50 / n))
                peaks.append(cp.abs(cp.fft.rfft(wave)).argmax())
        for stream, peak in zip(streams, peaks, strict=True):
            assert peak.get(stream=stream) == 50


class ChunkedPipeline:
    """Uploads, computes and downloads chunks of pinned memory on two alternating streams."""

    @staticmethod
    def fixed():
        source = cupyx.empty_pinned((4, 1 << 20), np.float32)
        result = cupyx.empty_pinned((4, 1 << 20), np.float32)
        source[:] = 3
        streams = [cp.cuda.Stream(non_blocking=True) for _ in range(2)]
        for k in range(4):
            with streams[k % 2]:
                chunk = cp.asarray(source[k])
                cp.sqrt(chunk * chunk + 16).get(out=result[k], blocking=False)
        for stream in streams:
            stream.synchronize()
        assert np.allclose(result[:, ::64], 5)


class ProducerAndConsumer:
    """One stream makes frames and another reduces them, through two buffers and events."""

    @staticmethod
    def fixed():
        producer, consumer = cp.cuda.Stream(non_blocking=True), cp.cuda.Stream(non_blocking=True)
        with producer:
            base = noise(2048, 2048)
            frames = [cp.empty_like(base) for _ in range(2)]
        freed, means = [None, None], []
        for step in range(4):
            slot = step % 2
            with producer:
                if freed[slot] is not None:
                    producer.wait_event(freed[slot])
                cp.add(base, step, out=frames[slot])
            consumer.wait_event(producer.record())
            with consumer:
                means.append(frames[slot].mean(axis=1).mean())
            freed[slot] = consumer.record()
        with consumer:
            assert np.allclose(cp.stack(means).get(), np.arange(4) + 0.5, atol=0.01)


class ThreadsWithTheirOwnStreams:
    """A pool of threads, each job on its own stream, all reading one table."""

    @staticmethod
    def fixed():
        device = cp.cuda.Device()
        table = noise(4, 1 << 20)
        ready = cp.cuda.get_current_stream().record()
        streams = [cp.cuda.Stream(non_blocking=True) for _ in range(4)]

        def trimmed_mean(k):
            device.use()
            with streams[k] as stream:
                stream.wait_event(ready)
                return cp.sort(table[k] * 2)[1000:-1000].mean().get()

        with ThreadPoolExecutor(2) as pool:
            means = list(pool.map(trimmed_mean, range(4)))
        assert np.allclose(means, 1, atol=0.01)


class ThreadsShareTheDefaultStream:
    """Each job's temporaries are blocks that another thread's job has just given back."""

    @staticmethod
    def fixed():
        table = noise(8, 1 << 18)
        device = cp.cuda.Device()

        def energy(k):
            device.use()
            return float(((table[k] - 0.5) ** 2).mean())

        with ThreadPoolExecutor(3) as pool:
            assert np.allclose(list(pool.map(energy, range(8))), 1 / 12, atol=0.01)


class ManyPartsJoinedAfterAWait:
    """With this many parts, concatenate finds them through an array of their addresses."""

    @staticmethod
    def fixed():
        maker, joiner = cp.cuda.Stream(non_blocking=True), cp.cuda.Stream(non_blocking=True)
        with maker:
            parts = [cp.full(1000, k, np.float32) for k in range(16)]
        maker.synchronize()
        with joiner:
            assert cp.concatenate(parts).sum().get() == 120_000
