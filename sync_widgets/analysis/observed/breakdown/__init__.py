"""Where a run's time went: its critical path, and what the GPU did or waited for."""
