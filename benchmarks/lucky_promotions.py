"""How often 50 equally good challengers change the champion.

Each simulated model adds noise of its own to the true log odds, and all meet one hold-out.
"""

import numpy as np
from scipy.special import expit

from foldwise.core.metrics import METRICS, Answers
from foldwise.steps.evaluation.intervals import Resampler
from foldwise.tracking.promotion.challenge import beyond_noise

TRIALS, CHALLENGERS = 300, 50


def trial(seed, metric, rows):
    """Whether a challenger wins at a fixed 95%, and whether one wins by foldwise's rule."""
    random = np.random.default_rng(seed)
    signal = 2 * random.normal(size=rows)
    y = (signal + random.logistic(size=rows) > 0).astype(int)
    resampler = Resampler(np.arange(rows), seed)

    def model():
        share = expit(signal + random.normal(size=rows))
        return Answers(y, np.column_stack([1 - share, share]), 1)

    champion = model()
    gains = [resampler.gain(metric, model(), champion) for _ in range(CHALLENGERS)]
    wins = [beyond_noise(gain, rows, looks) for looks, gain in enumerate(gains, start=2)]
    return any(gain.is_clear_gain for gain in gains), any(wins)


if __name__ == "__main__":
    for name, rows in [("log_loss", 40), ("log_loss", 180), ("accuracy", 180), ("roc_auc", 60)]:
        fixed, ours = np.mean([trial(seed, METRICS[name], rows) for seed in range(TRIALS)], axis=0)
        print(f"{name} on {rows} rows: {ours:.1%}, against {fixed:.1%} at a fixed 95%", flush=True)
