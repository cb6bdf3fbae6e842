"""The benchmark: one standard score for any defense."""
