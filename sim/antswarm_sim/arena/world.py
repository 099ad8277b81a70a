"""A floor with robots that run the firmware: what both engines have in common."""

import math
from typing import Any, get_args

import numpy as np

from antswarm_density import Counts
from antswarm_motion import Motion
from antswarm_neighbours import BeaconTimer
from antswarm_quorum import Quorum
from antswarm_share import Shared
from antswarm_sim.arena.floor import Floor, seeded_generators
from antswarm_sim.arena.mind import Mind, Orders, Round
from antswarm_sim.arena.parts import Walk
from antswarm_sim.arena.settings import ArenaSettings, Event
from antswarm_sim.counters import counters
from antswarm_sim.estimates import Columns
from antswarm_sim.jit import columns
from antswarm_sim.quorum import scenario_weights
from antswarm_sim.scenario import is_marked
from antswarm_sim.truth import true_density, true_fraction

SPARE_SLOTS = 16
MOST_SLOTS = 2048


class ArenaWorld(Floor):
    def __init__(self, scenario: ArenaSettings, replicates: range) -> None:
        super().__init__(scenario, replicates)
        numbers = np.arange(scenario.robots)
        self.orders = _orders(scenario)
        self.marked = is_marked(numbers, scenario.robots, scenario.marked_robots, self.seeds[:, None]).ravel()
        if scenario.starters < scenario.robots:  # shuffle, or the robots that join would all be of one kind
            for random, marks in zip(self.randoms, self.marked.reshape(-1, scenario.robots), strict=True):
                random.shuffle(marks)
        self.events = sorted(scenario.schedule, key=lambda event: event.at)
        self.next_to_join = scenario.starters
        joining = [scenario.round_at(event.at) for event in self.events for _ in range(event.join)]
        self._adopt(self._new_minds(numbers, np.pad(np.array(joining, int), (scenario.starters, 0))))
        # In a swarm that changes: each robot's counted steps, and its sums of others and marked others.
        self.exposure = np.zeros((3, len(self.marked) if scenario.changes else 0))
        super().tick(scenario.steps_per_round)  # each robot starts its first round at some step of this one
        self.steps_before = self.steps
        self.round = 0

    @property
    def seconds(self) -> float:
        return (self.steps - self.steps_before) * self.scenario.step_ms / 1000

    def advance(self, rounds: int) -> None:
        self.tick(rounds * self.scenario.steps_per_round)

    def tick(self, steps: int = 1) -> None:
        end = self.steps + steps
        while self.events and (due := self._step_of(self.scenario.round_at(self.events[0].at))) < end:
            self._run_between_events(due - self.steps)
            event = self.events.pop(0)
            for replicate in range(len(self.seeds)):
                self._apply(event, replicate)
            self.next_to_join += event.join
        self._run_between_events(end - self.steps)
        self.round = (end - self.steps_before) // self.scenario.steps_per_round

    def counts(self) -> Columns:
        result = counters(*map(self._states, ("counts", "shared", "quorum")))
        if self.scenario.sensor == "proximity":
            result["marked_encounters"] = np.full(len(self.marked), np.nan)
        if self.scenario.changes:  # each robot's truth is the mean over the time in which it ran
            steps, others, marked = self.exposure
            with np.errstate(invalid="ignore"):
                result["true_density"] = true_density(others / steps, self.scenario.area)
                result["true_fraction"] = true_fraction(
                    marked, others, self.marked, steps * self.scenario.share
                )
        return result

    def add_robot(self, x: float, y: float, marked: bool = False) -> int | None:
        if (i := super().add_robot(x, y)) is not None:
            self.marked = np.append(self.marked, marked)
            self.exposure = np.pad(self.exposure, ((0, 0), (0, 1)))
            self._adopt(self._new_minds(np.array([i]), np.array([self.round])))
        return i

    def _adopt(self, minds: Mind) -> None:
        """Take on more robots, given as one `Mind` of arrays."""
        raise NotImplementedError

    def _states(self, part: str) -> Any:
        """One part of every robot's `Mind`, as columns."""
        raise NotImplementedError

    def _new_minds(self, numbers: Any, first_rounds: Any) -> Mind:
        scenario, count = self.scenario, len(numbers) * len(self.seeds)
        minds = Mind(
            generator=seeded_generators(self.seeds, numbers),
            motion=columns(Motion, count),
            timer=columns(BeaconTimer, count),
            round=columns(Round, count),
            counts=columns(Counts, count),
            shared=columns(Shared, count) if scenario.share else None,
            quorum=columns(Quorum, count) if any(self.orders.weights) else None,
            heard=np.zeros((count, _slots(scenario)), np.int32),
        )
        phases = np.hstack([random.random((2, len(numbers))) for random in self.randoms])
        minds.round.elapsed_ms[:] = phases[0] * scenario.round_ms
        minds.timer.wait_ms[:] = phases[1] * self.orders.beacon_ms
        uncounted = 1 + np.maximum(scenario.burn_in_rounds - first_rounds, 0)  # round 1 is partial
        minds.round.uncounted[:] = np.tile(uncounted, len(self.seeds))
        return minds

    def _step_of(self, round: int) -> int:
        return self.steps_before + round * self.scenario.steps_per_round

    def _run_between_events(self, steps: int) -> None:
        """Run steps in which nothing is scheduled, and add them to each robot's truth."""
        if not self.scenario.changes:
            return super().tick(steps)
        for some in [1] * steps if self.scenario.controller else [steps]:  # it can change `marked`
            counted = np.clip(self.steps + some - self._step_of(self.scenario.burn_in_rounds), 0, some)
            kinds = np.reshape((self.alive, self.alive & self.marked), (2, len(self.seeds), -1))
            others = (kinds.sum(axis=2, keepdims=True) - kinds).reshape(2, -1)
            self.exposure += counted * self.alive * np.vstack((self.alive, others))
            super().tick(some)

    def _apply(self, event: Event, replicate: int) -> None:
        own = np.arange(self.robots) + replicate * self.robots

        def some(count: int, eligible: Any) -> Any:
            return self.randoms[replicate].permutation(own[self.alive[own] & eligible])[:count]

        if event.join:
            self._put_down(replicate, self.next_to_join + np.arange(event.join))
        self.stop_robot(some(event.fail, True))
        gaining, losing = some(event.mark, ~self.marked[own]), some(event.unmark, self.marked[own])
        self.marked[gaining], self.marked[losing] = True, False


def _orders(scenario: ArenaSettings) -> Orders:
    body = scenario.body
    return Orders(
        walk=get_args(Walk).index(scenario.walk),
        run_ms=body.run_ms,
        half_turn_ms=body.half_turn_ms,
        sight=float(scenario.sight),
        round_ms=scenario.round_ms,
        beacon_ms=0 if scenario.sensor == "proximity" else scenario.round_ms // scenario.radio.beacons,
        threshold=scenario.threshold,
        weights=scenario_weights(scenario),
    )


def _slots(scenario: ArenaSettings) -> int:
    """The size of a robot's table of neighbours, which is ample for any likely round."""
    swept = 2 * scenario.body.speed * scenario.round_ms / 1000
    reach = scenario.range * (2 if scenario.sensor == "rssi" else 1) + swept
    fitting = (reach / scenario.body.radius + 1) ** 2
    likely = 4 * scenario.neighbours * (reach / scenario.range) ** 2 + 2 * SPARE_SLOTS
    return min(2 ** math.ceil(math.log2(min(fitting, likely, scenario.robots + SPARE_SLOTS))), MOST_SLOTS)
