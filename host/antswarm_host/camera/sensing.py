"""What robots at the filmed places would count, and the sensing range at which they count as these did.

A robot counts a neighbour if any of its beacons in the round arrives, and both move meanwhile. So it counts
more than one frame shows within its range, and the model follows each pair through the round.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import brentq, minimize_scalar
from scipy.spatial import KDTree
from scipy.special import ndtr

from antswarm_host.camera.film import Film
from antswarm_host.camera.result import Sensing

LEVELS = 4096  # distances are kept as steps on a logarithmic scale, so that a chance is a look-up
LEVEL = 0.002
SOFTEST = 0.8
# Some pairs of radios always hear each other better than others. This is that spread over the one from packet
# to packet, as in the simulator's nominal radio, and a three-point Gauss-Hermite rule to average over it.
PAIR_SPREAD = 0.5
PAIR_LUCK = ((-(3**0.5), 1 / 6), (0.0, 2 / 3), (3**0.5, 1 / 6))
ROUNDS_AT_ONCE = 500


class Pairs:
    """The pairs of tracks that are at most `furthest` apart in the middle of a round."""

    def __init__(self, film: Film, furthest: float) -> None:
        self.furthest, self.shape = furthest, film.places.shape[:2]
        seen = film.seen
        found = [self._near(film, seen, first) for first in range(0, len(seen), ROUNDS_AT_ONCE)]
        self.ends, self.levels = (np.concatenate(parts, axis=1) for parts in zip(*found, strict=True))
        self.distances = furthest * np.exp(1 - LEVEL * np.arange(LEVELS))  # of each level

    def counts(self, sensing: Sensing, sending: Any = None) -> Any:
        """Expected encounters, by round and track. `sending` says, in the same way, who could be heard."""
        margin = np.log(sensing.range / self.distances) / max(sensing.softness, LEVEL / 2)
        met = np.zeros(self.levels.shape[1], np.float32)
        for luck, weight in PAIR_LUCK if sensing.softness else ((0.0, 1.0),):
            missed = ndtr(-margin - PAIR_SPREAD * luck).astype(np.float32)
            met += weight * (1 - missed[self.levels].prod(axis=0))
        return sum(
            np.bincount(own, met if sending is None else met * sending.flat[other], np.prod(self.shape))
            for own, other in (self.ends, self.ends[::-1])
        ).reshape(self.shape)  # type: ignore[union-attr]

    def _near(self, film: Film, seen: Any, first: int) -> tuple[Any, Any]:
        """The pairs' places among all rounds and tracks, and their distances' levels at each moment."""
        rounds, tracks = np.nonzero(seen[first : first + ROUNDS_AT_ONCE])
        points = np.column_stack([film.middles[first + rounds, tracks], 2 * self.furthest * rounds])
        if film.wrap is not None:
            points[:, :2] = points[:, :2] % film.wrap % film.wrap  # a tiny negative rounds up to the size
        tree = KDTree(points, boxsize=None if film.wrap is None else [*film.wrap, 0])
        ends = ((first + rounds) * self.shape[1] + tracks)[
            tree.query_pairs(self.furthest, output_type="ndarray").T
        ]
        places = film.places.reshape(-1, *film.places.shape[2:])
        apart = places[ends[0]] - places[ends[1]]
        apart = apart if film.wrap is None else (apart + film.wrap / 2) % film.wrap - film.wrap / 2
        distances = np.maximum(np.hypot(apart[..., 0], apart[..., 1]), 1e-9).T
        levels = np.clip(np.rint((1 - np.log(distances / self.furthest)) / LEVEL), 0, LEVELS - 1)
        return ends.astype(np.int32), levels.astype(np.int16)


def range_for(total: float, expected: Callable[[float], float], furthest: float) -> float | None:
    """The range at which the `expected` count is the total, if there is one up to `furthest`."""
    if not expected(furthest / 100) < total < expected(furthest):
        return None
    return float(
        brentq(lambda reach: max(0, expected(reach)) ** 0.5 - total**0.5, furthest / 100, furthest, rtol=1e-3)
    )


def fit_sensing(counted: Any, model: Callable[[Sensing], Any], furthest: float, soft: bool) -> Sensing | None:
    """The range makes the totals agree, and the softness makes the changes in time agree best.

    `counted` and what `model` gives are by robot and stretch of time, and NaN where either is unknown.
    """

    def fitted(softness: float) -> Sensing | None:
        reach = range_for(np.nansum(counted), lambda r: np.nansum(model(Sensing(r, softness))), furthest)
        return Sensing(reach, softness) if reach else None

    def misfit(softness: float) -> float:
        if not (sensing := fitted(softness)):
            return float(np.nansum(counted))
        expected = model(sensing)
        gains = np.nansum(counted, axis=1) / np.maximum(np.nansum(expected, axis=1), 1e-9)  # of each receiver
        return float(np.nansum((counted - gains[:, None] * expected) ** 2)) / np.nansum(counted**2)

    if not soft:
        return fitted(0.0)
    return fitted(float(minimize_scalar(misfit, bounds=(0, SOFTEST), options={"xatol": 0.02}).x))
