"""Turns a quorum threshold into the integer weights of the firmware's sequential test."""

import math
from statistics import NormalDist

import numpy as np

from antswarm_quorum import ENOUGH
from antswarm_record import WEIGHTS
from antswarm_sim.controller.file import SCALE
from antswarm_sim.curve import scale_places
from antswarm_sim.errors import BadInput
from antswarm_sim.estimates import Scale
from antswarm_sim.scenario import Scenario, new_record
from antswarm_sim.stats import margins

INDIFFERENCE = 0.25  # a judgement: the error rate holds for a truth at least this far from the threshold
SMALLEST_WEIGHT = 20  # rounding to a whole number moves a weight of this size by at most 2.5%
CROWDED_RATE = 5.0  # a judgement: the encounters a round to allow for when the density is not known
NO_QUORUM = (0, 0, 0)

Weights = tuple[int, int, int]


def scenario_weights(scenario: Scenario) -> Weights:
    if scenario.quorum:
        return density_weights(scenario.quorum, scenario.scale(), scenario.total_rounds)
    if scenario.quorum_fraction:
        return fraction_weights(
            scenario.quorum_fraction, scenario.scale(), scenario.total_rounds, scenario.true_density
        )
    return NO_QUORUM


def density_weights(threshold: float, scale: Scale, rounds: int) -> Weights:
    """Weights that tell a Poisson rate just below the threshold from one just above, within `rounds`."""
    low, high = _rates(threshold, scale)
    # Repeat meetings add up with time. Few robots are still undecided at twice the fixed test's length.
    horizon = min(rounds, 2 * fixed_test_rounds(threshold, scale))
    return _integers((low - high, math.log(high / low), 0), scale, horizon, high)


def fraction_weights(threshold: float, scale: Scale, rounds: int, density: float | None) -> Weights:
    """Weights that treat each encounter as a coin toss, with a bias just below or above the threshold.

    Crowding adds variance, so the weights depend on the density. If that is not known, a crowd is assumed.
    """
    rate = scale.rate(density) if density and scale.sensing_area else CROWDED_RATE
    low, high = (1 - INDIFFERENCE) * threshold, min((1 + INDIFFERENCE) * threshold, (1 + threshold) / 2)
    unmarked = math.log((1 - high) / (1 - low))
    return _integers((0, unmarked, math.log(high / low) - unmarked), scale, rounds, rate)


def fixed_test_rounds(threshold: float, scale: Scale) -> float:
    """The length of a fixed-length test with the same error rate, or infinity if the trial is too short."""
    low, high = _rates(threshold, scale)
    spread = NormalDist().inv_cdf(scale.confidence) * (math.sqrt(low) + math.sqrt(high)) / (high - low)
    rounds = np.geomspace(1, scale.factors[-1][0], 2000)
    enough = rounds[rounds >= spread**2 * scale.factor(rounds, high)]
    return math.ceil(enough[0]) if len(enough) else math.inf


def _rates(threshold: float, scale: Scale) -> tuple[float, float]:
    if scale.sensing_area is None:
        raise BadInput("a density quorum needs a calibration, since robots count encounters, not density")
    low, high = (scale.rate((1 + side * INDIFFERENCE) * threshold) for side in (-1, 1))
    if high <= low:
        raise BadInput(f"the sensor is saturated at a density of {threshold:g}")
    return low, high


def _integers(log_ratios: tuple[float, float, float], scale: Scale, rounds: float, rate: float) -> Weights:
    if not scale.factors:
        raise BadInput("a quorum needs a variance factor; calibrate first")
    settled = margins.QUORUM * float(scale.factor(rounds, rate)) * math.log(1 / (1 - scale.confidence))
    per_round, per_encounter, per_marked = (round(ENOUGH * ratio / settled) for ratio in log_ratios)
    if any(ratio and ENOUGH * abs(ratio) < SMALLEST_WEIGHT * settled for ratio in log_ratios):
        raise BadInput(f"this quorum would take over {ENOUGH // SMALLEST_WEIGHT:,} rounds to decide")
    return per_round, per_encounter, per_marked


def scenario_record(scenario: Scenario) -> list[int]:
    """The settings that every robot of a simulation has, as a board would be sent them."""
    places = scenario.places | dict(enumerate(scenario_weights(scenario), WEIGHTS))
    if scenario.program and SCALE in scenario.program.extras:
        places |= scale_places(scenario.scale(), scenario.total_rounds - scenario.burn_in_rounds)
    return new_record(places)
