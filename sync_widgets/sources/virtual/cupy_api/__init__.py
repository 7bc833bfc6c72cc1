"""CuPy on the virtual GPU. It imports nothing from the real CuPy, which may be absent."""
