"""Calibration, thresholds and prediction intervals, all chosen on out-of-fold predictions."""

from foldwise.steps.training.decisions.choose import choose_decision

__all__ = ["choose_decision"]
