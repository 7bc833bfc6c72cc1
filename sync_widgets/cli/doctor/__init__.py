"""`sync-widgets doctor`: checks what the lessons need, and suggests a fix for each failure."""
