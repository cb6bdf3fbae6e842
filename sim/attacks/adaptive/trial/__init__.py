"""Rows found by trial and error, which assumes nothing about the defenses."""
