"""The machine code that runs inside each driver call. It is Python, compiled by Numba."""
