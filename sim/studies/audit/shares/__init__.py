"""The rows that move an arm's share of the visitors."""
