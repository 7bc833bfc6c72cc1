"""Runs a learner's function, on a GPU or the virtual GPU, and grades it."""
