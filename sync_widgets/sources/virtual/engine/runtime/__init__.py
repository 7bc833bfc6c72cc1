"""Runs a compiled kernel: residency, barriers, modelled time, footprints and checks."""
