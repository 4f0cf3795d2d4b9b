"""The subcommands of nsmpi-analysis, one a module."""
