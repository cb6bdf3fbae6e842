"""The paper's attacks on one target, and the earlier ones that it compares them with."""
