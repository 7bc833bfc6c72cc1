"""Answers to the exercise of the lesson on errors."""

from numba import cuda, float32

from tests.data.answers import answers_to
from tests.data.answers.lessons import Lesson

lesson = Lesson("06_errors_arrive_late")
GUARD = lesson.names["errors"].guard_the_tile

guard_starter = lesson.starter(GUARD, "out-of-bounds")
guard_solution = lesson.solution("errors_guard_the_tile")


@cuda.jit(device=True)
def place():
    tx, ty = cuda.threadIdx.x, cuda.threadIdx.y
    return tx, ty, 14 * cuda.blockIdx.x + tx, 14 * cuda.blockIdx.y + ty


@cuda.jit(device=True)
def store_average(tile, new, x_limit, y_limit):
    tx, ty, x, y = place()
    if 0 < tx < 15 and 0 < ty < 15 and x < x_limit and y < y_limit:
        around = tile[ty - 1, tx] + tile[ty + 1, tx] + tile[ty, tx - 1] + tile[ty, tx + 1]
        new[y, x] = float32(0.25) * around


def launched(kernel, old, new):
    rows, columns = old.shape
    kernel[((columns + 11) // 14, (rows + 11) // 14), (16, 16)](old, new)
    return new


@cuda.jit
def clamped(old, new):
    rows, columns = old.shape
    tile = cuda.shared.array((16, 16), float32)
    tx, ty, x, y = place()
    tile[ty, tx] = old[min(y, rows - 1), min(x, columns - 1)]
    cuda.syncthreads()
    store_average(tile, new, columns - 1, rows - 1)


@answers_to(GUARD)
def guard_by_clamping(old, new):
    return launched(clamped, old, new)


@answers_to(GUARD, "needless-sync")
def guard_syncs_everywhere(old, new):
    launched(clamped, old, new)
    cuda.synchronize()
    return new.copy_to_host()


@answers_to(GUARD, "out-of-bounds")
def guard_mends_only_the_load(old, new):
    @cuda.jit
    def kernel(old, new):
        rows, columns = old.shape
        tile = cuda.shared.array((16, 16), float32)
        tx, ty, x, y = place()
        if x < columns and y < rows:
            tile[ty, tx] = old[y, x]
        cuda.syncthreads()
        store_average(tile, new, rows - 1, columns - 1)

    return launched(kernel, old, new)


@answers_to(GUARD, "out-of-bounds")
def guard_is_off_by_one(old, new):
    @cuda.jit
    def kernel(old, new):
        rows, columns = old.shape
        tile = cuda.shared.array((16, 16), float32)
        tx, ty, x, y = place()
        if x <= columns and y <= rows:  # the stray values are never used
            tile[ty, tx] = old[y, x]
        cuda.syncthreads()
        store_average(tile, new, columns - 1, rows - 1)

    return launched(kernel, old, new)


@answers_to(GUARD, "wrong-values")
def guard_leaves_out_the_edge(old, new):
    @cuda.jit
    def kernel(old, new):
        rows, columns = old.shape
        tile = cuda.shared.array((16, 16), float32)
        tx, ty, x, y = place()
        tile[ty, tx] = old[y, x] if x < columns - 1 and y < rows - 1 else 0
        cuda.syncthreads()
        store_average(tile, new, columns - 1, rows - 1)

    return launched(kernel, old, new)


@answers_to(GUARD, "race-in-kernel")
def guard_drops_the_barrier(old, new):
    @cuda.jit
    def kernel(old, new):
        rows, columns = old.shape
        tile = cuda.shared.array((16, 16), float32)
        tx, ty, x, y = place()
        if x < columns and y < rows:
            tile[ty, tx] = old[y, x]
            store_average(tile, new, columns - 1, rows - 1)

    return launched(kernel, old, new)
