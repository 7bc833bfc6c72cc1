"""Everything that makes a Run: CUPTI, the virtual GPU, and other profilers' files."""
