"""What turns an arena's counts into densities: pilot runs, tied to a calibration if there is one."""

import math
from typing import Any, Literal

import numpy as np
from msgspec.structs import replace

from antswarm_sim.arena.calibration import ROBOT_SETTINGS, Calibration
from antswarm_sim.arena.pilot import Pilot, background, pilot_at, pilots
from antswarm_sim.arena.settings import MAX_NEIGHBOURS, ArenaSettings
from antswarm_sim.errors import BadInput
from antswarm_sim.estimates import Scale
from antswarm_sim.stats import margins

# These three are judgements.
SPARSER = 10  # how much sparser than the sparsest pilot the extra run for sharing is
MIXED = 2  # mixing times after which repeat meetings stop adding up
FULL = 0.999  # a binary sensor that fires in more of its rounds tells a pilot nothing
KNOTS = np.unique([*2 ** np.arange(11), *4 ** np.arange(6, 16)])  # rounds at which factors are given
DENSITY, FRACTION, BOTH = [0], [1], [0, 1]  # rows of a pilot's factors and gains


def arena_scale(scenario: ArenaSettings) -> Scale:
    """The scale does not depend on how many robots the scenario has."""
    both, of_density, of_fraction = (_calibrated_scale(scenario, rows) for rows in (BOTH, DENSITY, FRACTION))
    return replace(both, of_density=of_density, of_fraction=of_fraction)


def _calibrated_scale(scenario: ArenaSettings, rows: list[int]) -> Scale:
    if not isinstance(calibration := scenario.calibration, Calibration):
        return _pilot_scale(scenario, rows)
    robots = {name: getattr(calibration, name) for name in ROBOT_SETTINGS}
    scale = _pilot_scale(replace(scenario, **robots), rows)
    measured = ArenaSettings(arena=calibration.arena, obstacles=calibration.obstacles, robots=1, **robots)
    correction = float(_pilot_scale(measured, rows).density(calibration.encounter_rate)) / calibration.density
    if not (scale.sensing_area and 0 < correction < math.inf):
        raise BadInput("the calibration's encounter rate says nothing about density for its robots")
    return replace(
        scale,
        sensing_area=scale.sensing_area * correction,
        area_error=math.hypot(scale.area_error * calibration.dispersion**0.5, calibration.area_error),
        factors=tuple((rounds, factor * calibration.dispersion) for rounds, factor in scale.factors),
    )


def planning_scale(scenario: ArenaSettings, quantity: Literal["density", "fraction"]) -> Scale:
    """A scale measured at the scenario's own density. A plan may use that, though a robot may not."""
    row = int(quantity == "fraction")
    scale, run = _calibrated_scale(scenario, [row]), pilot_at(scenario, scenario.robots)
    if not math.isfinite(scale.density(run.rate * 1.001)) or run.rate <= run.background + 1e-9:
        raise BadInput("these robots' sensors are saturated, or count nothing, so no length of trial will do")
    margin = margins.ARENA_SHARING_PLAN if scenario.share else 1
    factors = _factors(run, KNOTS, scenario)[row] / np.interp(KNOTS, run.rounds, run.gains[row])
    factors *= getattr(scenario.calibration, "dispersion", 1) * margin
    return replace(
        scale,
        factors=tuple(zip(KNOTS.tolist(), factors.tolist(), strict=True)),
        area_error=math.hypot(scale.area_error, margins.SHARING_AREA_ERROR * scenario.share),
        crowding=tuple((neighbours, area, 1.0) for neighbours, area, _ in scale.crowding),
    )


def _pilot_scale(scenario: ArenaSettings, rows: list[int]) -> Scale:
    """Crowding changes both the area and the variance, so each robot looks them up by its own count."""
    saturating = scenario.sensor == "proximity"
    runs, neighbours = _usable(pilots(scenario), saturating)
    if not runs:  # no pilot run counted an encounter
        return Scale(sensing_area=None, confidence=scenario.confidence, saturating=saturating)
    areas = neighbours / [run.density for run in runs]
    spread = 0 if scenario.share else margins.ARENA * max(run.spread for run in runs)
    at_end, share_gain = _final_factors(runs, scenario, rows)
    factors = _factors(runs[0], KNOTS, scenario)[rows].max(axis=0)
    usual = _factors(runs[0], np.array([scenario.round_at(scenario.duration)]), scenario)[rows].max()
    margin = margins.ARENA * (margins.ARENA_FRACTION if rows == FRACTION else 1)
    scale = Scale(
        factors=tuple(zip(KNOTS.tolist(), (margin * factors).tolist(), strict=True)),
        confidence=scenario.confidence,
        sensing_area=float(areas[0]),
        area_error=math.hypot(max(margins.LEAST_AREA_ERROR, min(runs[0].error, 1)), spread),
        saturating=saturating,
        background=_in_range(background(scenario), saturating),
        crowding=_crowding(runs, neighbours, areas / areas[0], at_end / usual),
        share_gain=share_gain,
    )
    return _with_share_shift(scale, runs, scenario) if scenario.share else scale


def _with_share_shift(scale: Scale, runs: list[Pilot], scenario: ArenaSettings) -> Scale:
    """The shift goes on growing below the sparsest pilot, so one more run measures it there."""
    sparse = pilot_at(scenario, 2 + int(runs[0].density * scenario.area / SPARSER))
    shift, (lowest, _, factor) = [(run.rate, run.raw_rate / run.rate) for run in runs], scale.crowding[0]
    if not sparse.raw_rate or sparse.rate >= lowest:
        return replace(scale, share_shift=tuple(shift))
    shift.insert(0, (sparse.rate, sparse.raw_rate / sparse.rate))
    knot = sparse.rate, shift[1][1] / shift[0][1], factor
    return replace(scale, share_shift=tuple(shift), crowding=(knot, *scale.crowding))


def _crowding(runs: list[Pilot], neighbours: Any, areas: Any, factors: Any) -> tuple[Any, ...]:
    """A robot at a crowd's edge counts few but varies as the crowd does, so factors apply from lower down."""
    scatter = np.sqrt([run.factors[0][-1] / (run.rate * run.rounds[-1]) for run in runs])
    edges = np.maximum.accumulate(neighbours * np.maximum(1 - scatter, 0.5))
    knots = np.unique([*edges, *neighbours, neighbours[-1] + MAX_NEIGHBOURS])
    beyond = np.maximum(1, knots / neighbours[-1])  # past the densest pilot, the factor grows with the crowd
    columns = knots, np.interp(knots, neighbours, areas), np.interp(knots, edges, factors) * beyond
    return tuple(map(tuple, np.column_stack(columns).tolist()))


def _in_range(rate: float, saturating: bool) -> float:
    return -math.log1p(-min(rate, FULL)) if saturating else rate


def _usable(runs: list[Pilot], saturating: bool) -> tuple[list[Pilot], Any]:
    """The runs in which more robots still gave a higher count, and the neighbours in range in each."""
    usable, neighbours = [], [1e-6]
    for run in runs:
        in_range = _in_range(run.rate, saturating) - _in_range(run.background, saturating)
        if in_range > neighbours[-1] and not (saturating and run.rate > FULL):
            usable.append(run)
            neighbours.append(in_range)
    return usable, np.array(neighbours[1:])


def _factors(run: Pilot, rounds: Any, scenario: ArenaSettings) -> Any:
    """Variance factors after `rounds`: one row for the density, and one for the fraction.

    Past the pilot's end they keep growing as they last did, until the robots have mixed.
    """
    known = np.log(run.factors)
    factors = np.exp([np.interp(np.log(rounds), np.log(run.rounds), row) for row in known])
    growth = np.minimum(1, (known[:, -1:] - known[:, -3:-2]) / math.log(4))
    slowing = 1 + 100 * run.density * scenario.body.radius**2  # a judgement: crowded robots mostly turn
    mixed = MIXED * slowing * scenario.mixing_rounds
    if not mixed or scenario.sensor == "rssi":  # radios differ for good, so mixing never ends the growth
        mixed = math.inf
    factors *= np.maximum(1, np.minimum(rounds, mixed) / run.rounds[-1]) ** growth
    if scenario.share:  # sharing also averages over robots' differing rates, so their spread is variance
        factors[0] += run.spread**2 * run.rate * rounds
    return factors


def _final_factors(runs: list[Pilot], scenario: ArenaSettings, rows: list[int]) -> tuple[Any, float]:
    """Each pilot's factor at the trial's end, and the `share_gain` that goes with them.

    A scale has one gain for every density: where sharing gains less than that, the factor makes up for it.
    """
    end = np.array([scenario.round_at(scenario.duration)])
    both = np.array([_factors(run, end, scenario).ravel() for run in runs])[:, rows]
    gains = np.array([[np.interp(end[0], run.rounds, row) for row in run.gains] for run in runs])[:, rows]
    raw, shared, counts = both.max(axis=1), (both / gains).max(axis=1), end * [run.rate for run in runs]
    gain = max(0.0, float(np.mean(((raw / shared - 1) / counts)[:2])))
    return np.maximum(raw, shared * (1 + gain * counts)), gain
