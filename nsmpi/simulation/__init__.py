"""Inference from simulated measurements: forecasts, and simulation-based calibration."""

MOST_SIMULATIONS = 100_000
