"""From typed Numba IR to one native function, which runs blocks of resumable threads."""
