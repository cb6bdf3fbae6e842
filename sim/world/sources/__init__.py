"""One source of users and arms a file, and the downloads and cache that they share."""
