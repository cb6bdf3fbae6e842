"""A model of each arm's reward, fitted to an interaction log."""
