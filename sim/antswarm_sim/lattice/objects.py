"""The firmware engine: one firmware object a robot, on CPython."""

from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from antswarm_ant import Ant
from antswarm_sim.counters import counters
from antswarm_sim.estimates import Columns
from antswarm_sim.lattice.floor import Floor
from antswarm_sim.lattice.settings import LatticeSettings
from antswarm_sim.quorum import scenario_weights


class ObjectWorld:
    def __init__(self, scenario: LatticeSettings, replicate: int = 0) -> None:
        self.floor = floor = Floor(scenario, replicate)
        self.share = scenario.share
        self.marked = np.array(floor.marked)
        self.round = 0
        settings = scenario.walk_code, scenario.directions, scenario.share, scenario_weights(scenario)
        self.ants = [Ant(floor.seed, number, *settings) for number in range(scenario.robots)]

    def advance(self, rounds: int) -> None:
        floor, ants = self.floor, self.ants
        for _ in range(rounds):
            floor.step([ant.step() for ant in ants])
            if self.share:
                for one, other in floor.links():
                    ants[one].meet(ants[other])
                    ants[other].meet(ants[one])
            for ant, others, marked_others in zip(
                ants, floor.count(), floor.count(floor.marked), strict=True
            ):
                ant.count(others, marked_others)
        self.round += rounds

    def counts(self) -> Columns:
        return counters(*(_side_by_side([getattr(ant, part) for ant in self.ants]) for part in PARTS))

    def positions(self) -> NDArray[Any] | None:
        return self.floor.positions()


PARTS = ("counts", "shared", "quorum")


def _side_by_side(states: list[Any]) -> SimpleNamespace | None:
    if states[0] is None:
        return None
    return SimpleNamespace(
        **{name: [getattr(state, name)[0] for state in states] for name in vars(states[0])}
    )
