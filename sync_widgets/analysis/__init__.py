"""What follows from a Run: happens-before, findings and what-if predictions. Needs no GPU."""
