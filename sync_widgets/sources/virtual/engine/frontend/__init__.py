"""From a Python function to typed Numba IR, in which the CUDA names are our own intrinsics."""
