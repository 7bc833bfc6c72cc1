"""torch.profiler's Chrome-trace JSON -> Run."""
