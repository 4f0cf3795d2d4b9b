"""Users' input: settings, delimited text, array files and Python code."""
