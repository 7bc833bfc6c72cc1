"""The view model: all that is drawn of a run, as plain data, with its text and its still images."""
