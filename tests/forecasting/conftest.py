import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def sales():
    """Makes daily sales of some stores, with a weekly season and promotions that lift them."""

    def make(days=140, stores=3, seed=0):
        random = np.random.default_rng(seed)
        shape = (stores, days)
        promotion = random.random(shape) < 0.2
        week = 1 + 0.4 * np.sin(2 * np.pi * np.arange(days) / 7)
        level = 100 * np.arange(1, stores + 1)[:, None]
        units = level * week * (1 + 0.5 * promotion) * np.exp(random.normal(0, 0.03, shape))
        return pd.DataFrame(
            {
                "store": np.repeat([f"store {number}" for number in range(stores)], days),
                "day": np.tile(pd.date_range("2024-01-01", periods=days), stores),
                "promotion": promotion.ravel().astype(int),
                "visits": (2 * units + random.normal(size=shape)).ravel().round(1),
                "y": units.ravel().round(1),
            }
        )

    return make
