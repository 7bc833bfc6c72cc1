"""Importers for the trace files of other profilers."""
