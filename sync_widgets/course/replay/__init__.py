"""Record and replay of `@sw.experiment` calls, keyed by a content hash of code and arguments."""
