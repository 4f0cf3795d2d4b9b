"""A scenario's likelihood over its parameters."""
