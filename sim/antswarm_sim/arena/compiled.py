"""The compiled engine: the physics and the firmware's functions in one kernel."""

from typing import Any, NamedTuple

import numpy as np

from antswarm_density import Counts
from antswarm_loop import BEACON_DUE, ROUND_OVER, Round, begin_round, end_round, meet, take_pass, touch
from antswarm_motion import Motion
from antswarm_neighbours import BeaconTimer, forget_neighbours, is_new_neighbour
from antswarm_quorum import Quorum
from antswarm_random import Generator, seed_generator
from antswarm_record import (
    AVOID,
    BEACON_MS,
    BEACON_PHASE_MS,
    LEAD_IN,
    NEIGHBOURS,
    NUMBER,
    ROUND_PHASE_MS,
    SEED,
    SERIES,
    THRESHOLD,
    WEIGHTS,
)
from antswarm_share import Shared
from antswarm_sim.arena.floor import joined
from antswarm_sim.arena.grid import Grid
from antswarm_sim.arena.physics import Bodies, Physics, move
from antswarm_sim.arena.radio import Air, listeners, receive, transmit
from antswarm_sim.arena.world import ArenaWorld, local_ms
from antswarm_sim.counters import counters
from antswarm_sim.estimates import Columns
from antswarm_sim.jit import columns, kernel


class Swarm(NamedTuple):
    """What each robot's `Trial` and body hold, with an entry a robot."""

    generator: Generator
    motion: Motion
    timer: BeaconTimer
    round: Round
    counts: Counts
    shared: Shared | None
    quorum: Quorum | None
    neighbours: Any


class CompiledWorld(ArenaWorld):
    swarm: Any = None

    def _add(self, own: dict[int, Any]) -> None:
        count = len(own[NUMBER])
        kinds = Generator, Motion, BeaconTimer, Round, Counts
        swarm: Any = Swarm._make(
            [
                *(columns(kind, count) for kind in kinds),
                columns(Shared, count) if self.scenario.share else None,
                columns(Quorum, count) if any(self.record[WEIGHTS : WEIGHTS + 3]) else None,
                np.zeros((count, self.record[NEIGHBOURS]), np.int32),
            ]
        )
        everyone: Any = np.arange(count)
        seed_generator(swarm.generator, everyone, own[SEED], own[NUMBER])
        swarm.round.number[:], swarm.round.elapsed_ms[:] = -own[LEAD_IN], own[ROUND_PHASE_MS]
        swarm.timer.wait_ms[:] = own[BEACON_PHASE_MS]
        self.swarm = joined(self.swarm, swarm) if self.swarm else swarm

    def _counters(self) -> Columns:
        return counters(self.swarm.counts, self.swarm.shared, self.swarm.quorum)

    def _run(self, steps: int) -> None:
        # What is given as None is not compiled.
        disc, by_rssi = (None, self.air) if self.scenario.sensor == "rssi" else (self.air, None)
        floor = self.bodies, self.physics, self.grid, self.chance, disc, by_rssi
        timing = self.scenario.step_ms, self.steps, self.settled_steps, steps
        settings = tuple(self.record[:SERIES])  # unlike an array, a tuple is not read again for each robot
        _run(*floor, self.swarm, settings, self.marked, *timing)


def _hear(
    swarm: Swarm, shared: Shared | None, i: Any, record: Any, sender: Any, marked: bool, rssi: float
) -> None:
    """In place of a beacon, robot i reads the sender's own columns."""
    if is_new_neighbour(swarm.neighbours[i], sender, rssi, record[THRESHOLD]):
        total = marked_total = 0
        if shared is not None:
            total, marked_total = shared.total[sender], shared.marked_total[sender]
        rounds = swarm.counts.rounds[sender]
        meet(swarm.round, swarm.counts, shared, i, record, marked, rounds, total, marked_total)


@kernel
def _run(
    bodies: Bodies,
    physics: Physics,
    grid: Grid,
    chance: Generator,
    disc: Air | None,
    by_rssi: Air | None,
    swarm: Swarm,
    record: Any,
    marked: Any,
    step_ms: int,
    first: int,
    settled: int,
    steps: int,
) -> None:
    for step in range(steps):
        move(bodies, physics, grid, chance, settled + step)
        senders = 0
        for i in range(len(marked)):
            if bodies.alive[i]:
                elapsed_ms = local_ms(bodies.clock_rate[i], first + step, step_ms)
                gap_mm = 1000 * bodies.ahead[i]
                due = take_pass(
                    swarm.round, swarm.motion, swarm.timer, swarm.generator, i, record, elapsed_ms, gap_mm
                )
                if due & ROUND_OVER:
                    end_round(swarm.round, swarm.counts, swarm.shared, swarm.quorum, i, record)
                    if swarm.round.others[i]:
                        forget_neighbours(swarm.neighbours[i])
                    begin_round(swarm.round, i)
                if due & BEACON_DUE:
                    bodies.queue[senders] = i
                    senders += 1
                if not record[BEACON_MS] and gap_mm < record[AVOID]:
                    touch(swarm.round, i)
                bodies.left[i], bodies.right[i] = swarm.motion.left[i], swarm.motion.right[i]
        if disc is not None:
            for sender in bodies.queue[:senders]:
                for k in range(listeners(bodies, disc, grid, chance, sender)):
                    _hear(swarm, swarm.shared, grid.found[k], record, sender, marked[sender], disc.threshold)
        if by_rssi is not None:
            transmit(bodies.sent_ms, chance, bodies.queue[:senders], step_ms)
            for i in range(len(marked)):
                for k in range(receive(bodies, by_rssi, grid, chance, np.uint32(i))):
                    sender = grid.found[k]
                    _hear(swarm, swarm.shared, i, record, sender, marked[sender], by_rssi.rssi[k])
