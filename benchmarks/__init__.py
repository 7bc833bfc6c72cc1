"""Each module prints its figures as a Markdown table. `python -m benchmarks` runs them all."""
