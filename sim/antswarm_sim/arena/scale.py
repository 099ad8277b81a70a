"""What turns an arena's counts into densities: pilot runs, tied to a calibration if there is one."""

import math
from typing import Any

import numpy as np
from msgspec.structs import replace

from antswarm_sim.arena.calibration import ROBOT_SETTINGS, Calibration
from antswarm_sim.arena.pilot import Pilot, background, pilots
from antswarm_sim.arena.scenario import MAX_NEIGHBOURS, ArenaScenario
from antswarm_sim.estimates import Scale

PILOT_ERROR = 0.015  # of a sensing area, as a relative standard deviation
MARGIN = 1.1  # on variances, which a pilot measures only so well
MIXED = 4  # mixing times after which repeat meetings stop adding up


def arena_scale(scenario: ArenaScenario) -> Scale:
    if not isinstance(calibration := scenario.calibration, Calibration):
        return pilot_scale(scenario)
    robots = {name: getattr(calibration, name) for name in ROBOT_SETTINGS}
    scale = pilot_scale(replace(scenario, **robots))
    measured = ArenaScenario(arena=calibration.arena, obstacles=calibration.obstacles, robots=1, **robots)
    seen = float(pilot_scale(measured).density(calibration.encounter_rate))
    return replace(
        scale,
        sensing_area=(scale.sensing_area or 0) * seen / calibration.density,
        area_error=math.hypot(scale.area_error * calibration.dispersion**0.5, calibration.area_error),
        factors=tuple((rounds, factor * calibration.dispersion) for rounds, factor in scale.factors),
    )


def pilot_scale(scenario: ArenaScenario) -> Scale:
    """Crowding changes both the area and the variance, so each robot looks them up by its own count."""
    saturating, end = scenario.sensor == "proximity", scenario.round_at(scenario.duration)
    runs, neighbours = _usable(pilots(scenario), saturating)
    if not runs:  # not one robot was ever counted
        return Scale(sensing_area=None, confidence=scenario.confidence, saturating=saturating)
    areas = neighbours / [run.density for run in runs]
    rounds = np.unique([*runs[0].rounds, *np.geomspace(1, max(end, 10**6), 12).round(), end]).astype(int)
    factors = [_factors(run, runs[0], rounds, scenario) for run in runs]
    at_end = np.array([factor[rounds == end][0] for factor in factors])
    crowding = np.column_stack((neighbours, areas / areas[0], at_end / at_end[0])).tolist()
    last, area, factor = crowding[-1]  # beyond it, where a robot happens to be matters in proportion
    crowding.append([MAX_NEIGHBOURS + last, area, factor * (MAX_NEIGHBOURS + last) / last])
    return Scale(
        factors=tuple(zip(rounds.tolist(), (MARGIN * factors[0]).tolist(), strict=True)),
        confidence=scenario.confidence,
        sensing_area=float(areas[0]),
        area_error=math.hypot(PILOT_ERROR, 0 if scenario.share else MARGIN * max(run.spread for run in runs)),
        saturating=saturating,
        background=_in_range(background(scenario), saturating),
        crowding=tuple(map(tuple, crowding)),
        share_gain=_share_gain(runs, end),
    )


def _in_range(rate: float, saturating: bool) -> float:
    return -math.log1p(-min(rate, 1 - 1e-9)) if saturating else rate


def _usable(runs: list[Pilot], saturating: bool) -> tuple[list[Pilot], Any]:
    """The runs, and their robots in range, as far as more robots still give a higher count."""
    usable, neighbours = [], [1e-6]
    for run in runs:
        in_range = _in_range(run.rate, saturating) - _in_range(run.background, saturating)
        if in_range > neighbours[-1]:
            usable.append(run)
            neighbours.append(in_range)
    return usable, np.array(neighbours[1:])


def _factors(run: Pilot, sparsest: Pilot, rounds: Any, scenario: ArenaScenario) -> Any:
    """Past the pilot's end, the factor keeps growing as it last did until the robots have mixed."""
    factors = np.exp(np.interp(np.log(rounds), np.log(run.rounds), np.log(run.factors)))
    growth = min(1, math.log(run.factors[-1] / run.factors[-3], 4))
    slowing = max(1, run.factors[-1] / sparsest.factors[-1])
    mixed = MIXED * slowing * scenario.mixing_rounds or math.inf
    factors *= np.maximum(1, np.minimum(rounds, mixed) / run.rounds[-1]) ** growth
    # Sharing averages the robots' own rates too, so there their spread is just more variance.
    return factors + scenario.share * run.spread**2 * run.rate * rounds


def _share_gain(runs: list[Pilot], end: int) -> float:
    """The most that promises no pilot more from sharing than it got."""
    return min(max(run.sharing_gain - 1, 0) / (run.rate * max(end, run.rounds[-1])) for run in runs)
