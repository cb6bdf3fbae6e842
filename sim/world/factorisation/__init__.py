"""Fitting vectors for users and arms to ratings."""
