"""A fault that ruins the CUDA context: run broken() in its own process, with no warm-up."""

from .kernels import SLOW, add_one, fill_unchecked, relax, zeros


class ErrorSurfacesAtTheDownload:
    """A store far out of range is reported by a later, innocent call."""

    EXPECT = "late-error"

    @staticmethod
    def broken():
        field, result = zeros(), zeros()
        # Load the kernels first, so that the last two launches are queued before the fault.
        fill_unchecked[128, 64](field, 0)
        add_one[128, 64](field, result)
        relax[128, 64](field, 2 * SLOW)
        fill_unchecked[128, 64](field, 1 << 40)
        add_one[128, 64](field, result)
        return result.copy_to_host()

    @staticmethod
    def fixed():
        field, result = zeros(), zeros()
        # Load the kernels first, so that the last two launches are queued before the fault.
        fill_unchecked[128, 64](field, 0)
        add_one[128, 64](field, result)
        relax[128, 64](field, 2 * SLOW)
        fill_unchecked[128, 64](field, 0)
        add_one[128, 64](field, result)
        assert (result.copy_to_host() == 2).all()
