"""Everything that makes a Run: CUPTI, the simulator, and other profilers' files."""
