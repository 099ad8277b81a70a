"""Variance factors from the tracks' own correlation in time.

A count's variance is its series' power at frequency zero. That is measured by the series' slowest cosine
waves, whose weights are nearly independent and normal, so that K of them give K degrees of freedom.
"""

from typing import Any

import numpy as np
from scipy.special import ndtri, stdtrit

from antswarm_sim.estimates import Columns
from antswarm_sim.tracks.counting import BATCHES

WANTED_FREEDOM = 40  # a judgement: fewer individuals use more waves to get there
MOST_WAVES = 4
POOLED_WAVES = 2  # more would be narrower, but cover too seldom where individuals mix slowly
# Walks on a plane meet again after any delay, so power keeps rising below the slowest wave that can be seen.
# A judgement, which `benchmarks/tracks.py` checks: by this power of its rise from waves four times as fast.
RISE = 0.5
MOST_RISE = 4.0
LEAST_FACTOR = 1e-6  # of counts that never vary


def variance_factors(batches: Columns, confidence: float) -> tuple[tuple[int, float], ...]:
    """(rounds, factor) for each class of tracks of about one length. A row of `batches` is a track."""
    rounds = batches["rounds"].sum(axis=1)
    lengths = np.floor(np.log(rounds.max(initial=1) / rounds) / np.log(4))
    factors = []
    for length in np.unique(lengths)[::-1]:
        alike = (lengths == length) & batches["encounters"].any(axis=1)
        if alike.any():
            # Each meeting is in two tracks, so half of them are news.
            waves = int(np.clip(round(2 * WANTED_FREEDOM / np.count_nonzero(alike)), 1, MOST_WAVES))
            factor = _factor(batches["rounds"][alike], batches["encounters"][alike], waves, confidence)
            factors.append((int(np.median(rounds[alike])), factor))
    return tuple(factors)


def pooled_factor(frames: Columns, own: float, confidence: float) -> float | None:
    """The variance factor of all encounters together. At worst, all individuals err as one with factor `own`."""
    count = len(frames["rounds"])
    if count < BATCHES or not frames["encounters"].any():
        return None
    firsts = np.arange(BATCHES) * count // BATCHES
    rounds, met = (np.add.reduceat(frames[name], firsts)[None] for name in ("rounds", "encounters"))
    return min(_factor(rounds, met, POOLED_WAVES, confidence), own * int(frames["rounds"].max()))


def _factor(rounds: Any, met: Any, waves: int, confidence: float) -> float:
    """Variance over mean, enlarged so that a normal quantile gives Student's interval."""
    totals = met.sum(axis=1, keepdims=True)
    excess = met - totals * rounds / rounds.sum(axis=1, keepdims=True)
    cosines = np.cos(np.pi * np.outer((np.arange(BATCHES) + 0.5) / BATCHES, np.arange(1, BATCHES)))
    weights = (excess @ cosines) ** 2
    power = 2 * weights.sum(axis=0) / totals.sum()
    slow, fast = power[:waves].mean(), power[2 * waves : 4 * waves].mean()
    rise = np.clip(slow / max(fast, LEAST_FACTOR), 1, MOST_RISE) ** RISE
    tracks = max(1, totals.sum() ** 2 / (totals**2.0).sum() / 2)  # that are worth one independent track
    share = (1 + confidence) / 2
    return float(max(slow * rise * (stdtrit(waves * tracks, share) / ndtri(share)) ** 2, LEAST_FACTOR))
