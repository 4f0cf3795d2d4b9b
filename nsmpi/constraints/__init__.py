"""Likelihoods: one small class for each kind of measurement, listed in `catalogue`."""
