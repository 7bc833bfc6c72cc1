"""The virtual GPU: runs Numba CUDA code on the CPU, and writes the raw log that a capture would."""
