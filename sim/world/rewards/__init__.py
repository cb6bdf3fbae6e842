"""The kinds of reward that visitors give."""
