"""What is wrong or wasteful in a Run. rules/ has one module a finding; review.py runs them."""
