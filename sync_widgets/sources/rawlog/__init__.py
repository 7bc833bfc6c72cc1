"""The raw log, the meaning of each driver call, and the conversion to a Run. Needs no GPU."""
