"""Redundant-synchronisation analysis: which of the host's explicit waits are needed, and why."""
