"""What the timestamps of one run show. It can explain a stall, and never clears a race."""
