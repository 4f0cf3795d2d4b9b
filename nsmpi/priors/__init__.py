"""Priors on parameters, as maps from the unit cube."""
