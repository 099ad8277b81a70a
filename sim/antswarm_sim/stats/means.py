"""Means over robots, for arrays. `accuracy` has them for data frames, which take longer to load."""

from typing import Any

import numpy as np

ROUNDING = 1e-14  # some tens of a double's last digit at 1, so that a bound that equals the truth holds it


def mean_by_rounds(values: Any, rounds: Any) -> float:
    """Each value weighs its robot's rounds. NaN has no weight, and equal values give exactly that value."""
    counted = ~np.isnan(values) & (rounds > 0)
    if not counted.any():
        return float("nan")
    values = values[counted]
    return float(values[0] + np.average(values - values[0], weights=rounds[counted]))


def holds(low: Any, high: Any, truth: Any) -> Any:
    """1 or 0, and NaN without an interval or a truth. A saturated sensor's interval has no upper end."""
    return np.where(np.isnan(low + truth), np.nan, (low - ROUNDING <= truth) & ~(high + ROUNDING < truth))
