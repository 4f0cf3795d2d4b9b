"""Writing files so that nothing is lost, and nothing of the user is replaced."""
