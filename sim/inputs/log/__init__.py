"""Interaction logs: which arm was shown in which context, and the reward that it earned."""
