"""Edits the calls of a run, and predicts the timeline that they would have."""
