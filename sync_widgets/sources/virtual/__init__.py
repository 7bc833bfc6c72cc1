"""Runs Numba CUDA code with no GPU, in a process of its own, and logs it as a capture would."""
