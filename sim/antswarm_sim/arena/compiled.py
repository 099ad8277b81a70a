"""The compiled engine: the physics and the firmware's functions in one kernel."""

from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np

from antswarm_beacon import PAGE_BYTES
from antswarm_census import Census, age_census, hear_page, seen_bytes, tell_page
from antswarm_controller import show_recent, show_shared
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
from antswarm_neighbours import BeaconTimer, forget_neighbours, is_new_neighbour, start_timer
from antswarm_pool import Pool, is_pooled, overhear
from antswarm_quorum import Quorum
from antswarm_random import Generator, seed_generator
from antswarm_record import (
    AVOID,
    BEACON_MS,
    BEACON_PHASE_MS,
    CENSUS_AT,
    CLAIMED,
    DOUBT,
    LEAD_IN,
    NEIGHBOURS,
    NUMBER,
    OWN_AREA,
    ROBOTS,
    ROUND_MS,
    ROUND_PHASE_MS,
    SEED,
    SHARE,
    STRIDE,
    WEIGHTS,
)
from antswarm_sim.arena.floor import joined
from antswarm_sim.arena.grid import Grid
from antswarm_sim.arena.physics import Bodies, Physics, move
from antswarm_sim.arena.radio import Air, listeners, overheard, receive, transmit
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


class Counting(NamedTuple):
    """A census, with each robot's `seen` and the end of its latest beacon."""

    state: Census
    seen: Any
    told: Any
    shown: Any  # the size as of its latest round


class Swarm(NamedTuple):
    """What each robot's `Trial` and body hold, with an entry a robot. A module not in use has none."""

    generator: Generator
    motion: Motion
    timer: BeaconTimer
    round: Round
    counts: Counts
    pool: Pool
    quorum: Quorum
    census: Counting
    number: Any
    neighbours: Any
    owed_ms: Any  # since its last pass. One in which nothing would happen is put off, and added to the next
    due: Any


class CompiledWorld(ArenaWorld):
    swarm: Any = None
    controlled: Robots | None = None

    def _add(self, own: dict[int, Any]) -> None:
        count, record, scenario = len(own[NUMBER]), self.record, self.scenario
        counting = count * scenario.census
        swarm: Any = Swarm._make(
            [
                *(columns(kind, count) for kind in (Generator, Motion, BeaconTimer, Round, Counts)),
                columns(Pool, count * scenario.share),
                columns(Quorum, count * any(record[WEIGHTS : WEIGHTS + 3])),
                Counting(
                    columns(Census, counting),
                    np.zeros((counting, seen_bytes(scenario.robots)), np.uint8),
                    np.zeros((counting, 1 + PAGE_BYTES), np.uint8),
                    np.zeros(counting, np.int32),
                ),
                own[NUMBER].astype(np.int32),
                np.zeros((count, record[NEIGHBOURS]), np.int32),
                np.zeros(count, np.int32),
                np.zeros(count, np.uint8),
            ]
        )
        everyone: Any = np.arange(count)
        seed_generator(swarm.generator, everyone, own[SEED], own[NUMBER])
        swarm.round.number[:], swarm.round.elapsed_ms[:] = -own[LEAD_IN], own[ROUND_PHASE_MS]
        start_timer(swarm.timer, everyone, own[BEACON_PHASE_MS], own[NUMBER])
        for column, at in (
            (swarm.pool.area, OWN_AREA),
            (swarm.quorum.drift, WEIGHTS),
            (swarm.quorum.doubt, DOUBT),
        ):
            column[:] = own.get(at, record[at]) if len(column) else 0
        self.swarm = joined(self.swarm, swarm) if self.swarm else swarm
        record[ROBOTS] = self.robots
        if controller := scenario.program:
            self.controlled = self.controlled or Robots(controller, scenario.param or {}, record)
            self.controlled.add(own)

    def _counters(self) -> Columns:
        swarm, scenario = self.swarm, self.scenario
        pool, census = swarm.pool if scenario.share else None, swarm.census.shown if scenario.census else None
        own = self.controlled.columns() if self.controlled else {}
        return counters(swarm.counts, pool, swarm.quorum, census) | own

    def _lights(self) -> Any:
        return self.controlled and self.controlled.records["light"].copy()

    def _run(self, steps: int) -> None:
        bodies, now = self.bodies, self.swarm.round
        floor = bodies, self.physics, self.grid, self.senders, self.chance, self.air, self.paint
        timing = self.scenario.step_ms, self.steps, self.settled_steps, steps
        settings = tuple(self.record[:CLAIMED])  # unlike an array, a tuple is not read again for each robot
        elapsed, gaps = np.zeros((2, len(self.marked)), np.int32)
        passing = Pass(
            bodies.alive,
            elapsed,
            gaps,
            now.others,
            now.marked_others,
            bodies.left,
            bodies.right,
            self.marked_steps,
        )
        if self.controlled:
            self.controlled.records["marked"] = self.marked
        with self.controlled.running() if self.controlled else nullcontext(Controlled()) as controlled:
            by_rssi = self.scenario.sensor == "rssi"
            _run(*floor, by_rssi, self.swarm, settings, self.marked, controlled, passing, *timing)
        if self.controlled:
            self.marked[:] = self.controlled.records["marked"]


def _hear(swarm: Swarm, i: Any, record: Any, controlled: Controlled, sender: Any, marked: bool) -> None:
    """In place of a loud beacon, robot i reads the sender's own columns."""
    if is_new_neighbour(swarm.neighbours[i], sender):
        meet(swarm.round, i, marked)
        if controlled.on_meet and is_counting(swarm.round, i, record):
            call_on_meet(controlled, i, sender, swarm.round.others[i], swarm.round.marked_others[i])
    if record[STRIDE] and is_pooled(record, swarm.number[i], swarm.timer.sequence[sender]):
        _overhear(swarm, i, record, sender)


def _overhear(swarm: Swarm, i: Any, record: Any, sender: Any) -> None:
    pool, census, number = swarm.pool, swarm.census, swarm.number[sender]
    if record[SHARE] and swarm.counts.rounds[sender] and is_counting(swarm.round, i, record):
        overhear(
            pool, i, pool.count[sender], pool.mean[sender], pool.marked_mean[sender], pool.scatter[sender]
        )
    if record[CENSUS_AT]:
        hear_page(
            census.state,
            i,
            census.seen[i],
            number,
            number + swarm.timer.sequence[sender],
            census.told[sender],
        )


def _end_round(swarm: Swarm, i: Any, record: Any, controlled: Controlled) -> None:
    deciding = len(swarm.quorum.decision)
    pool, quorum = swarm.pool if record[SHARE] else None, swarm.quorum if deciding else None
    end_round(swarm.round, swarm.counts, None, pool, quorum, i, record)
    others, marked_others = swarm.round.others[i], swarm.round.marked_others[i]
    if (record[CENSUS_AT] or controlled.first) and is_counting(swarm.round, i, record):
        if record[CENSUS_AT]:
            age_census(swarm.census.state, i, swarm.census.seen[i], swarm.number[i])
            swarm.census.shown[i] = swarm.census.state.size[i]
        if controlled.first:
            robot = robot_at(controlled, i)
            robot._swarm_size = swarm.census.shown[i] if record[CENSUS_AT] else 0
            if pool is not None:
                show_shared(robot, pool.smooth_rounds[i], pool.smooth_total[i], pool.smooth_marked[i])
                show_recent(robot, pool.recent_rounds[i], pool.recent_total[i])
            decision = swarm.quorum.decision[i] if deciding else 0
            call_on_round(controlled, swarm.counts, decision, i, others, marked_others)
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
                _end_round(swarm, i, record, controlled)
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
    air: Air,
    paint: Paint,
    by_rssi: bool,
    swarm: Swarm,
    record: Any,
    marked: Any,
    controlled: Controlled,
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
        for i in bodies.queue[: senders if record[CENSUS_AT] else 0]:
            census = swarm.census
            tell_page(
                census.state, i, census.seen[i], swarm.number[i] + swarm.timer.sequence[i], census.told[i]
            )
        for sender in bodies.queue[: 0 if by_rssi else senders]:
            for k in range(listeners(bodies, air, grid, chance, sender)):
                _hear(swarm, grid.found[k], record, controlled, sender, marked[sender])
        if by_rssi or record[STRIDE]:
            transmit(bodies, air, grid, sending, chance, senders, step_ms, by_rssi)
            for number in range(len(marked)):
                i = np.uint32(number)  # type: ignore[assignment]
                for k in range(receive(bodies, air, sending, chance, i) if by_rssi else 0):
                    sender = sending.found[air.loud[k]]
                    _hear(swarm, i, record, controlled, sender, marked[sender])
                if record[STRIDE]:
                    turns, stride = swarm.timer.sequence, record[STRIDE]
                    for k in range(
                        overheard(bodies, air, sending, chance, i, turns, swarm.number[i], stride, by_rssi)
                    ):
                        _overhear(swarm, i, record, sending.found[air.loud[k]])
