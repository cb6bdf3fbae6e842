"""What in a log looks like poison."""
