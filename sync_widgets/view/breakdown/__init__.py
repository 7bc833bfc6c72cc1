"""A breakdown in words, and from those as text, as HTML and for the timeline."""
