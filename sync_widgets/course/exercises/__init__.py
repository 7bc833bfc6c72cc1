"""Runs a learner's function, on a GPU or the simulator, and grades it."""
