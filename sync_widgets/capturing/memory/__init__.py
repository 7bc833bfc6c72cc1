"""Notes, while a capture runs, what is needed to tell which bytes each call uses."""
