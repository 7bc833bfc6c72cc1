"""Runs a notebook's function in a process of its own."""
