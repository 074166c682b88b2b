"""Forecasting: series on a regular time grid, and what was known of them at an origin."""
