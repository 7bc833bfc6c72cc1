"""Compiles unmodified numba.cuda kernels for the CPU, and runs them in modelled time."""
