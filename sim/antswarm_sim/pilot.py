"""Measures what sharing is worth, from pilot runs at several densities."""

from collections.abc import Iterable

import numpy as np

from antswarm_interval import shared_factor
from antswarm_sim.run import Result

CAUTION = 1.15  # covers the pilots' own noise


def fit_sharing(pilots: Iterable[Result], factor: float) -> tuple[float, float]:
    """`Scale.share_gain` and `share_floor`: the tightest curve above every pilot's measured variance factor.

    `factor` is that of the raw counts. The pilots share, and have both marked and unmarked robots.
    """
    counts, measured = np.array([_measure(pilot) for pilot in pilots]).T
    measured *= CAUTION
    gains = np.concatenate([[0], np.geomspace(1e-5, 1.5, 400)])[:, None]
    falling = np.asarray(shared_factor(factor, counts, gains, 0))  # type: ignore[arg-type]
    # The floor answers for densities beyond the pilots', so it keeps half of the last one's variance.
    floors = np.maximum((measured - falling).max(axis=1), measured[counts.argmax()] / 2)
    best = np.log((falling + floors[:, None]) / measured).sum(axis=1).argmin()
    return float(gains[best, 0]), float(floors[best])


def _measure(pilot: Result) -> tuple[float, float]:
    """The mean shared count, and the variance factor of the density or the fraction, whichever is larger."""
    met, marked, rounds = (pilot[f"shared_{name}"] for name in ("encounters", "marked_encounters", "rounds"))
    expected = rounds * pilot["encounters"].sum() / pilot["rounds"].sum()
    share = pilot.marked.mean()
    of_density = np.mean((met - expected) ** 2)
    of_fraction = np.mean((marked - pilot.true_fraction * met) ** 2) / (share * (1 - share))
    return expected.mean(), max(of_density, of_fraction) / expected.mean()
