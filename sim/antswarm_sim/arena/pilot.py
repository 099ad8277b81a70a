"""Pilot runs: how much robots of one kind count in one arena, and how much that varies, at set densities.

The densities follow from the robots' size and range alone, so nothing here knows a trial's own.
"""

import logging
import math
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from antswarm_sim.arena.layout import Layout
from antswarm_sim.arena.scenario import ArenaScenario
from antswarm_sim.cache import cached

# Share of the floor under robots, robots in range (whichever is reached first), and rounds of a second to run.
LEVELS = ((0.012, 1, 1024), (0.06, 4, 512), (0.16, 10, 256), (0.32, 24, 256))
BINARY_LEVELS = tuple((0.012 * 1.5**k, 0.2 * 1.5**k, 512) for k in range(9))  # their response bends sharply
COUNTED = ("encounters", "marked_encounters")
ROBOTS = 256  # in all replicates of one run, at the least
MOST_ROBOTS = 500  # in one arena; a larger one has a stand-in
SAMPLE_ROUNDS = 4
SETTLING_ROUNDS = 16
SEED = 987_654_321


class Pilot(Struct, frozen=True):
    density: float
    rate: float  # encounters a round
    background: float  # the rate of a robot alone
    spread: float  # relative standard deviation of robots' own rates, which no length of trial averages out
    rounds: tuple[int, ...]
    factors: tuple[float, ...]  # variance over mean after those rounds, less the spread's part
    sharing_gain: float  # variance without sharing over variance with it, at the end


def pilots(scenario: ArenaScenario) -> list[Pilot]:
    """From sparse to crowded."""
    return _pilots(_bare(scenario))


def background(scenario: ArenaScenario) -> float:
    """The encounter rate of a robot alone, whose sensor may take walls for robots."""
    return _background(_bare(scenario)) if scenario.sensor == "proximity" else 0.0


def _bare(scenario: ArenaScenario) -> ArenaScenario:
    """Only what a pilot depends on."""
    kept = ("arena", "obstacles", "sensor", "range", "round_ms", "step_ms", "walk", "share", "body", "radio")
    return ArenaScenario(robots=1, seed=SEED, **{name: getattr(scenario, name) for name in kept})


@cached
def _background(bare: ArenaScenario) -> float:
    world = bare.world(range(ROBOTS))
    world.advance(math.ceil(LEVELS[0][2] / max(1, bare.round_seconds)))
    return float(world.counts()["encounters"].mean() / world.round)


@cached
def _pilots(bare: ArenaScenario) -> list[Pilot]:
    logging.getLogger("antswarm").info("Measuring the sensing area by pilot runs; later runs skip this.")
    results: list[Pilot] = []
    for packing, neighbours, rounds in BINARY_LEVELS if bare.sensor == "proximity" else LEVELS:
        rounds = max(4 * SAMPLE_ROUNDS, rounds >> int(math.log2(max(1, bare.round_seconds))))
        density = min(packing / bare.body.radius**2, neighbours / bare.range**2) / math.pi
        robots = max(2, min(1 + round(density * bare.area), bare.room))
        if results and (robots - 1) / bare.area <= results[-1].density:
            continue
        if robots <= MOST_ROBOTS:
            results.append(_run(replace(bare, robots=robots), rounds))
        else:
            weights, arenas = _stand_ins(bare.layout, (MOST_ROBOTS - 1) / density)
            runs = [_run(replace(bare, arena=a, obstacles=(), robots=MOST_ROBOTS), rounds) for a in arenas]
            results.append(_blend(runs, weights))
    return results


def _stand_ins(layout: Layout, area: float) -> tuple[list[float], list[str]]:
    """Arenas of this area that have, on a weighted average, as much wall to a square metre."""
    side, half_wall = math.sqrt(area), layout.wall_length / layout.area * area / 2
    if half_wall >= 2 * side:
        length = (half_wall + math.sqrt(half_wall**2 - 4 * area)) / 2
        return [1], [f"{length:f}x{area / length:f}"]
    walled, square = half_wall / (2 * side), f"{side:f}x{side:f}"
    return ([walled, 1 - walled], [square, f"torus:{square}"]) if walled else ([1], [f"torus:{square}"])


def _blend(runs: list[Pilot], weights: list[float]) -> Pilot:
    def mean(name: str) -> Any:
        return np.average([getattr(run, name) for run in runs], axis=0, weights=weights).tolist()

    scalars = {name: mean(name) for name in ("density", "rate", "background", "spread", "sharing_gain")}
    return replace(runs[0], factors=tuple(mean("factors")), **scalars)


def _run(scenario: ArenaScenario, rounds: int) -> Pilot:
    scenario = replace(scenario, marked=0.5, burn_in=SETTLING_ROUNDS * scenario.round_seconds)
    world = scenario.world(range(math.ceil(ROBOTS / scenario.robots)))
    for gains in (world.bodies.sending_gain, world.bodies.receiving_gain):  # a typical fleet, not a lucky one
        gains[:] = (gains - gains.mean()) / (gains.std() or 1) * scenario.radio.spread / math.sqrt(2)
    world.advance(SETTLING_ROUNDS)
    met, marked = np.zeros((2, rounds // SAMPLE_ROUNDS + 1, len(world.marked)))
    for sample in range(1, len(met)):
        world.advance(SAMPLE_ROUNDS)
        counts = world.counts()
        met[sample], marked[sample] = counts["encounters"], np.nan_to_num(counts["marked_encounters"])
    rates = met[-1] / rounds
    rate = max(rates.mean(), 1e-9)
    own = np.full_like(rates, rate)
    if scenario.sensor == "rssi" and scenario.radio.spread:
        own = np.polynomial.Polynomial.fit(world.bodies.receiving_gain, rates, 2)(world.bodies.receiving_gain)
    # What a count and a marked count are off by, in units that make both variances the factor times the count.
    share = (scenario.marked_robots - world.marked) / (scenario.robots - 1)
    errors = [met - np.arange(len(met))[:, None] * SAMPLE_ROUNDS * own]
    errors.append(2 * (marked - share * met) * (scenario.sensor != "proximity"))
    lags = 2 ** np.arange(len(met).bit_length())
    squares = np.array([[np.mean((error[lag:] - error[:-lag]) ** 2) for lag in lags] for error in errors])
    factors = np.maximum.accumulate(np.maximum(squares.max(axis=0) / (rate * lags * SAMPLE_ROUNDS), 0.01))
    sharing_gain = 1.0
    if scenario.share:
        shared, shared_marked = (counts[f"shared_{name}"] / counts["shared_rounds"] for name in COUNTED)
        # Few replicates cannot show how the swarm's mean varies, but it follows from how its robots do.
        raw = squares[:, -1].max() / rounds**2 + own.var()
        within = shared.reshape(-1, scenario.robots).var(axis=1).mean() + 2 * raw / scenario.robots
        sharing_gain = raw / max(within, 4 * np.mean((shared_marked - share * shared) ** 2), 1e-18)
        rate = max(shared.mean(), 1e-9)
    return Pilot(
        scenario.true_density,
        float(rate),
        background(scenario),
        float(own.std() / rate),
        tuple((lags * SAMPLE_ROUNDS).tolist()),
        tuple(factors.tolist()),
        float(sharing_gain),
    )
