"""Records pointers, allocations, kernels and graphs, from which accesses are derived later."""
