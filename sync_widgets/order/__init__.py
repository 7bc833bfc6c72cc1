"""What follows from the calls in a Run: the order that CUDA guarantees, and who waited for what."""
