"""Writes fixes that can be typed in: on the user's own lines, with the variables that they see."""
