"""Cold matter as tables, and the crusts."""
