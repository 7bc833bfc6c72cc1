from tests.sources.virtual.conftest import either_gpu, virtual

__all__ = ["either_gpu", "virtual"]
