"""Imports torch.profiler's Chrome-trace JSON as a Run."""
