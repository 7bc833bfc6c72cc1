"""Imports the SQLite export of Nsight Systems as a Run."""
