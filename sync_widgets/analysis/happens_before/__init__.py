"""The happens-before relation that CUDA guarantees, and the accesses that conflict.

It is derived from the calls alone, never from timestamps.
"""
