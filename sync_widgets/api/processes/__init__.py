"""Runs a notebook's function in a subprocess."""
