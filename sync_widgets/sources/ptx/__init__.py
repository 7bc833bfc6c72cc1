"""Static analysis of a kernel's PTX, for the memory that a launch reads and writes. Needs no GPU.

`parsing` inlines the kernel, `dataflow` ties each access to a parameter, and `control_flow` slices
out the address computation. `interpreter` runs that slice on a `sampling` of threads. `footprints`
is the entry point.
"""
