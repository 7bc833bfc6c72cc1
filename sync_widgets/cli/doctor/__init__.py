"""Tries what the lessons need on this machine, and says how to mend what fails."""
