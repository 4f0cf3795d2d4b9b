"""CSV and terminal output."""
