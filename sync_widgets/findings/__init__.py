"""What is wrong or wasteful in a Run. One rule a file; review.py runs them."""
