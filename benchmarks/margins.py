"""What each safety factor buys: the share of robots for which a promise of 95% is kept, with and without."""

from collections.abc import Callable
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np

import antswarm
from antswarm_host.cli.output import print_table
from antswarm_sim.lattice.scale import _scale
from antswarm_sim.stats import margins

TORUS = {"robots": 40, "side": 21, "replicates": 1000}
ARENA = {"robots": 40, "arena": "3x2", "replicates": 100}


def planned(error: float, **settings: Any) -> float:
    scenario = antswarm.make_scenario(**settings)
    result = antswarm.simulate(scenario.lasting(antswarm.plan(scenario, error).rounds))
    return np.mean(abs(result["density"] / result.true_density - 1) <= error)


def covered(quantity: str, **settings: Any) -> float:
    return antswarm.summarise(antswarm.simulate(**settings))[quantity]["coverage"]


def decided(**settings: Any) -> float:
    """The truth is 25% above the threshold, the nearest for which the promise holds."""
    threshold = antswarm.make_scenario(**settings).true_density / 1.25
    return np.mean(antswarm.simulate(**settings, rounds=5000, quorum=threshold)["decision"] > 0)


CASES: dict[str, Callable[[], float]] = {
    "PLAN": partial(planned, 0.2, **TORUS),
    "QUORUM": partial(decided, **TORUS),
    "LATTICE_SHARING": partial(covered, "density", **TORUS, share=True),
    "ARENA": partial(covered, "density", **ARENA),
    "ARENA_FRACTION": partial(covered, "fraction", **ARENA),
    "LEAST_AREA_ERROR": partial(covered, "density", **ARENA),
}


def kept(name: str, size: float) -> str:
    _scale.cache_clear()
    with patch.object(margins, name, size):
        return f"{CASES[name]():.1%}"


if __name__ == "__main__":
    sizes = {name: (getattr(margins, name), 0 if name.endswith("ERROR") else 1) for name in CASES}
    rows = [[name, on, kept(name, on), kept(name, off)] for name, (on, off) in sizes.items()]
    print_table(["factor", "size", "kept", "kept without it"], rows)
