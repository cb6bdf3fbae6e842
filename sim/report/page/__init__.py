"""The HTML report. Each topic is one file that adds its findings and its section to a Page."""
