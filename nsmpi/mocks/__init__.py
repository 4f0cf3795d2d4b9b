"""Inference from simulated measurements: forecasts, and simulation-based calibration."""
