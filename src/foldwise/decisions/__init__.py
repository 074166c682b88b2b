"""Calibration, thresholds and prediction intervals, all chosen on out-of-fold predictions."""

from foldwise.decisions.choose import choose_decision

__all__ = ["choose_decision"]
