"""Tests that the author of a plug-in can inherit. pytest collects and runs them."""

from nsmpi.testing.models import ModelTests

__all__ = ["ModelTests"]
