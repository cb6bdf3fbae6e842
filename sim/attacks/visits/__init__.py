"""Attacks that stand between the site and its visitors."""
