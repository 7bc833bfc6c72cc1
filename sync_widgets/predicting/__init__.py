"""Edits the calls of a run, and works out the timeline that they would have."""
