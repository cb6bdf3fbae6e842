"""Rows shaped by gradient ascent, against a model of the defenses that is fitted by probing."""
