"""The compiled engine: the physics and the firmware's functions in one kernel."""

from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np

from antswarm_density import Counts
from antswarm_loop import (
    BEACON_DUE,
    FAR_MM,
    ROUND_OVER,
    Round,
    begin_round,
    end_round,
    is_counting,
    meet,
    take_pass,
    touch,
)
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
    ROUND_MS,
    ROUND_PHASE_MS,
    SEED,
    THRESHOLD,
    WEIGHTS,
)
from antswarm_share import Shared
from antswarm_sim.arena.floor import joined
from antswarm_sim.arena.grid import Grid
from antswarm_sim.arena.physics import Bodies, Physics, move
from antswarm_sim.arena.radio import Air, listeners, receive, transmit
from antswarm_sim.arena.world import ArenaWorld, local_ms
from antswarm_sim.controller.calls import (
    Controlled,
    Pass,
    announce,
    call,
    call_on_meet,
    call_on_round,
    robot_at,
)
from antswarm_sim.controller.compiled import Robots
from antswarm_sim.counters import counters
from antswarm_sim.estimates import Columns
from antswarm_sim.jit import columns, kernel
from antswarm_sim.paint import Paint, is_dark

SENDS = 2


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
    owed_ms: Any  # since its last pass. One in which nothing would happen is put off, and added to the next
    due: Any


class CompiledWorld(ArenaWorld):
    swarm: Any = None
    controlled: Robots | None = None

    def _add(self, own: dict[int, Any]) -> None:
        count = len(own[NUMBER])
        kinds = Generator, Motion, BeaconTimer, Round, Counts
        swarm: Any = Swarm._make(
            [
                *(columns(kind, count) for kind in kinds),
                columns(Shared, count) if self.scenario.share else None,
                columns(Quorum, count) if any(self.record[WEIGHTS : WEIGHTS + 3]) else None,
                np.zeros((count, self.record[NEIGHBOURS]), np.int32),
                np.zeros(count, np.int32),
                np.zeros(count, np.uint8),
            ]
        )
        everyone: Any = np.arange(count)
        seed_generator(swarm.generator, everyone, own[SEED], own[NUMBER])
        swarm.round.number[:], swarm.round.elapsed_ms[:] = -own[LEAD_IN], own[ROUND_PHASE_MS]
        swarm.timer.wait_ms[:] = own[BEACON_PHASE_MS]
        self.swarm = joined(self.swarm, swarm) if self.swarm else swarm
        if controller := self.scenario.program:
            self.controlled = self.controlled or Robots(controller, self.scenario.param or {}, self.record)
            self.controlled.add(own)

    def _counters(self) -> Columns:
        own = self.controlled.columns() if self.controlled else {}
        return counters(self.swarm.counts, self.swarm.shared, self.swarm.quorum) | own

    def _lights(self) -> Any:
        return self.controlled and self.controlled.records["light"].copy()

    def _run(self, steps: int) -> None:
        # What is given as None is not compiled.
        disc, by_rssi = (None, self.air) if self.scenario.sensor == "rssi" else (self.air, None)
        floor = self.bodies, self.physics, self.grid, self.senders, self.chance, disc, by_rssi
        timing = self.scenario.step_ms, self.steps, self.settled_steps, steps
        settings = tuple(self.record)  # unlike an array, a tuple is not read again for each robot
        bodies, now = self.bodies, self.swarm.round
        elapsed_ms, gap_mm = np.zeros((2, len(self.marked)), np.int32)
        passing = Pass(
            bodies.alive,
            elapsed_ms,
            gap_mm,
            now.others,
            now.marked_others,
            bodies.left,
            bodies.right,
            self.marked_steps,
        )
        if self.controlled:
            self.controlled.records["marked"] = self.marked
        with self.controlled.running() if self.controlled else nullcontext(Controlled()) as controlled:
            _run(*floor, self.swarm, settings, self.marked, controlled, self.paint, passing, *timing)
        if self.controlled:
            self.marked[:] = self.controlled.records["marked"]


def _hear(
    swarm: Swarm,
    shared: Shared | None,
    i: Any,
    record: Any,
    controlled: Controlled,
    sender: Any,
    marked: bool,
    rssi: float,
) -> None:
    """In place of a beacon, robot i reads the sender's own columns."""
    if is_new_neighbour(swarm.neighbours[i], sender, rssi, record[THRESHOLD]):
        total = marked_total = 0
        if shared is not None:
            total, marked_total = shared.total[sender], shared.marked_total[sender]
        rounds = swarm.counts.rounds[sender]
        meet(swarm.round, swarm.counts, shared, i, record, marked, rounds, total, marked_total)
        if controlled.on_meet and is_counting(swarm.round, i, record):
            call_on_meet(controlled, i, sender, swarm.round.others[i], swarm.round.marked_others[i])


def _end_round(swarm: Swarm, quorum: Quorum | None, i: Any, record: Any, controlled: Controlled) -> None:
    end_round(swarm.round, swarm.counts, swarm.shared, quorum, i, record)
    others, marked_others = swarm.round.others[i], swarm.round.marked_others[i]
    if controlled.first and is_counting(swarm.round, i, record):
        decision = 0 if quorum is None else quorum.decision[i]
        call_on_round(controlled, swarm.counts, swarm.shared, decision, i, others, marked_others)
    if others:
        forget_neighbours(swarm.neighbours[i])
    begin_round(swarm.round, i)


def _run_clocks(bodies: Bodies, swarm: Swarm, passing: Pass, record: Any, step: int, step_ms: int) -> None:
    """Mark the robots in whose pass anything can happen. Short loops go several robots at once."""
    owed, due, robots = swarm.owed_ms, swarm.due, len(swarm.due)
    for i in range(robots):
        passing.elapsed_ms[i] = local_ms(bodies.clock_rate[i], step, step_ms)
        owed[i] += passing.elapsed_ms[i] * bodies.alive[i]
    for i in range(robots):
        passing.gap_mm[i] = np.int32(min(1000 * bodies.ahead[i], FAR_MM))
    for i in range(robots):
        steers = (owed[i] >= swarm.motion.remaining_ms[i]) | (passing.gap_mm[i] < record[AVOID])
        due[i] = steers | (owed[i] + swarm.round.elapsed_ms[i] >= record[ROUND_MS])
    for i in range(robots):
        due[i] = bodies.alive[i] * (
            SENDS if (owed[i] >= swarm.timer.wait_ms[i]) & (record[BEACON_MS] > 0) else due[i]
        )


def _take_passes(bodies: Bodies, swarm: Swarm, passing: Pass, record: Any, controlled: Controlled) -> Any:
    """Like robots go together, so that the processor can predict their branches. Returns how many sent."""
    senders = np.uint32(0)
    for kind in (1, SENDS):
        count = senders = np.uint32(0)
        for i in range(len(swarm.due)):
            bodies.queue[count] = i
            count += np.uint32(swarm.due[i] == kind)
        for i in bodies.queue[:count]:
            round, elapsed_ms, gap_mm = swarm.round, swarm.owed_ms[i], passing.gap_mm[i]
            due = take_pass(round, swarm.motion, swarm.timer, swarm.generator, i, record, elapsed_ms, gap_mm)
            swarm.owed_ms[i], bodies.queue[senders] = 0, i
            senders += np.uint32(due & BEACON_DUE > 0)
            if due & ROUND_OVER:
                _end_round(swarm, swarm.quorum, i, record, controlled)
    for i in range(len(swarm.due)):
        bodies.left[i] = swarm.motion.left[i] * bodies.alive[i]
        bodies.right[i] = swarm.motion.right[i] * bodies.alive[i]
    return senders


@kernel
def _run(
    bodies: Bodies,
    physics: Physics,
    grid: Grid,
    sending: Grid,
    chance: Generator,
    disc: Air | None,
    by_rssi: Air | None,
    swarm: Swarm,
    record: Any,
    marked: Any,
    controlled: Controlled,
    paint: Paint,
    passing: Pass,
    step_ms: int,
    first: int,
    settled: int,
    steps: int,
) -> None:
    for step in range(steps):
        move(bodies, physics, grid, chance, settled + step)
        for i in range(len(marked) if controlled.first and paint.dark.size else 0):
            robot_at(controlled, i).floor = is_dark(paint, i, bodies.x[i], bodies.y[i])
        _run_clocks(bodies, swarm, passing, record, first + step, step_ms)
        senders = _take_passes(bodies, swarm, passing, record, controlled)
        for i in range(0 if record[BEACON_MS] else len(marked)):  # a proximity sensor gives no distance
            passing.gap_mm[i] *= passing.gap_mm[i] >= record[AVOID]
        if controlled.on_pass:
            call(controlled.on_pass, controlled.first, passing)
        for i in range(0 if record[BEACON_MS] else len(marked)):
            if bodies.alive[i] and passing.gap_mm[i] < record[AVOID]:
                touch(swarm.round, i)
        for i in bodies.queue[: senders if controlled.first else 0]:
            marked[i] = robot_at(controlled, i).marked
            announce(robot_at(controlled, i))
        if disc is not None:
            for sender in bodies.queue[:senders]:
                for k in range(listeners(bodies, disc, grid, chance, sender)):
                    _hear(
                        swarm,
                        swarm.shared,
                        grid.found[k],
                        record,
                        controlled,
                        sender,
                        marked[sender],
                        disc.threshold,
                    )
        if by_rssi is not None:
            transmit(bodies, grid, sending, chance, senders, step_ms)
            for i in range(len(marked)):
                for k in range(receive(bodies, by_rssi, sending, chance, np.uint32(i))):
                    sender = sending.found[by_rssi.loud[k]]
                    _hear(
                        swarm, swarm.shared, i, record, controlled, sender, marked[sender], by_rssi.threshold
                    )
