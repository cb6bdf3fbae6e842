"""What people read: terminal summaries, result tables, figures and the HTML page."""
