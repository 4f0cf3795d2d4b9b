"""The report: its figures, its page and its summary in the terminal."""
