"""Derives from a raw log the bytes that each operation reads and writes."""
