"""The firmware engine: the robots' own `Trial`, one a robot, on CPython."""

from array import array
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from antswarm_loop import count_round
from antswarm_record import NUMBER, SEED
from antswarm_share import hear
from antswarm_sim.estimates import Columns
from antswarm_sim.lattice.floor import Floor
from antswarm_sim.lattice.settings import LatticeSettings
from antswarm_sim.quorum import scenario_record
from antswarm_sim.trials import counters_of, new_trial
from antswarm_use_walks import use_walks


class ObjectWorld:
    def __init__(self, scenario: LatticeSettings, replicate: int = 0) -> None:
        self.floor = floor = Floor(scenario, replicate)
        self.share = scenario.share
        self.marked = np.array(floor.marked)
        self.round = 0
        record = array("q", scenario_record(scenario))
        self.trials = [new_trial(record, {SEED: floor.seed, NUMBER: n}) for n in range(scenario.robots)]
        for trial in self.trials:
            use_walks(trial)
        self.steps = [trial.direction for trial in self.trials]
        self.counters = [partial(count_round, t.counts, t.shared, t.quorum, 0, t.record) for t in self.trials]

    def advance(self, rounds: int) -> None:
        """The floor counts each cell's robots at once, which is several times as fast as passing beacons."""
        floor, trials = self.floor, self.trials
        for _ in range(rounds):
            floor.step([step() for step in self.steps])
            for one, other in floor.links() if self.share else ():
                for own, theirs in (trials[one], trials[other]), (trials[other], trials[one]):
                    totals = theirs.counts.rounds[0], theirs.shared.total[0], theirs.shared.marked_total[0]
                    hear(own.shared, own.counts, 0, *totals)
            for count, others, marked in zip(
                self.counters, floor.count(), floor.count(floor.marked), strict=True
            ):
                count(others, marked)
        self.round += rounds

    def counts(self) -> Columns:
        return counters_of(self.trials)

    def positions(self) -> NDArray[Any] | None:
        return self.floor.positions()
