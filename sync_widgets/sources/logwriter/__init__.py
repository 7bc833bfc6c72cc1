"""Writes the host's side of a raw log, for the CUPTI recorder and the virtual GPU alike."""
