"""A round on the lattice, as passes over all robots. Separate passes let most of them vectorise.

Passes that cannot vectorise are separate kernels, which keeps their loop variables in registers.
"""

from typing import Any, NamedTuple

import numpy as np

from antswarm_controller import show_shared
from antswarm_density import STAY, Counts, tally
from antswarm_quorum import Quorum, weigh
from antswarm_random import Generator, seed_generator
from antswarm_share import Shared, hear, settle
from antswarm_sim.controller.calls import Controlled, announce, call_on_meet, call_on_round, robot_at
from antswarm_sim.jit import kernel, prefetch, struct
from antswarm_sim.lattice.graph import TORUS, Graph, Places, move, place
from antswarm_sim.paint import Paint, is_dark
from antswarm_walks import PERSISTENT, SIMPLE, Course, set_out, walk_step

SET_UP_ROBOTS = 1 << 19  # at a time, so that Ctrl-C gets a turn
PLANE_DIRECTIONS = 4
SHORT_SIDE = 1 << 15  # below it, coordinates fit 16 bits
CACHED_SLOTS = 1 << 21
STREAM_LEAD = 1 << 17
GOLDEN = np.uint64(0x9E3779B97F4A7C15)
SWEEP_SLOTS_PER_ROBOT = 24  # up to this ratio, clearing the whole grid beats clearing each robot's slot


@struct
class Swarm(NamedTuple):
    """The firmware's state, an entry a robot."""

    generator: Generator
    course: Course
    counts: Counts
    shared: Shared
    quorum: Quorum
    walk: int
    directions: int
    record: Any  # the settings, as a tuple: they then stay in registers


@struct
class Occupancy(NamedTuple):
    """Who is where. A cell's slot holds its robots in the low bits and its marked robots in the high."""

    grid: Any
    slot: Any
    addend: Any  # what each robot adds to its slot
    seen: Any
    origin: Any  # the first cell of each robot's replicate
    owners: Any  # for a world too large for a slot a cell: a hash table of each cell's first robot
    hash_shift: int
    last: Any  # for sharing: each slot's last robot, and the one before each robot, counted from 1
    before: Any
    met: Any  # the robots that have company


@struct
class Acting(NamedTuple):
    """What a controller's robots need beside their records. The arrays are empty without one."""

    paint: Paint
    resting: Any
    marked_rounds: Any
    index: Any  # of each robot in the arrays, by its number
    first: Any  # for `on_meet`: each slot's first robot, and the one after each robot, counted from 1
    after: Any


@kernel
def place_robots(graph: Graph, places: Places, seeds: Any, numbers: Any, first: int) -> None:
    for i in range(first, min(first + SET_UP_ROBOTS, len(seeds))):
        place(graph, places, i, seeds[i], numbers[i])


@kernel
def seed_robots(swarm: Swarm, seeds: Any, numbers: Any, first: int) -> None:
    for i in range(first, min(first + SET_UP_ROBOTS, len(seeds))):
        seed_generator(swarm.generator, i, seeds[i], numbers[i])
        set_out(swarm.walk, swarm.generator, swarm.course, i, swarm.directions)


def _walk_all(swarm: Swarm, walk: int, choices: int, directions: Any) -> None:
    for i in range(len(directions)):
        directions[i] = walk_step(walk, swarm.generator, swarm.course, i, choices)


def _step_all(swarm: Swarm, directions: Any) -> None:
    """The commonest walks are passed as constants, so the compiler drops their branches."""
    if swarm.walk == SIMPLE and swarm.directions == PLANE_DIRECTIONS:
        _walk_all(swarm, SIMPLE, PLANE_DIRECTIONS, directions)
    elif swarm.walk == PERSISTENT and swarm.directions == PLANE_DIRECTIONS:
        _walk_all(swarm, PERSISTENT, PLANE_DIRECTIONS, directions)
    else:
        _walk_all(swarm, swarm.walk, swarm.directions, directions)


def _wrapped(coordinate: Any, side: Any) -> Any:
    return np.int16(side - 1) if coordinate < 0 else np.int16(0) if coordinate == side else coordinate


def _move_on_plane(graph: Graph, places: Places, table: Occupancy, directions: Any) -> None:
    """`move` for the paper's own torus, kept to 16 bits and free of branches so that it vectorises."""
    xs, ys, side = places.coordinates[0], places.coordinates[1], np.int16(graph.side)
    for i in range(len(directions)):
        direction = directions[i]
        xs[i] = _wrapped(np.int16(xs[i] + (direction == 0) - (direction == 1)), side)
        ys[i] = _wrapped(np.int16(ys[i] + (direction == 2) - (direction == 3)), side)
    for i in range(len(directions)):
        table.slot[i] = table.origin[i] + ys[i] * side + xs[i]


@kernel
def _move_each(graph: Graph, places: Places, directions: Any) -> None:
    for i in range(len(directions)):
        move(graph, places, i, directions[i])


def _move_all(graph: Graph, places: Places, table: Occupancy, directions: Any) -> None:
    if graph.kind == TORUS and graph.dims == 2 and graph.side < SHORT_SIDE and not len(table.owners):
        _move_on_plane(graph, places, table, directions)
        return
    _move_each(graph, places, directions)
    for i in range(len(directions)):
        table.slot[i] = table.origin[i] + places.cell[i]


@kernel
def _hash_slots(cell: Any, origin: Any, owners: Any, shift: int, slot: Any) -> None:
    """A cell's slot is the number of the first robot on it."""
    owners[:] = 0
    for i in range(len(cell)):
        probe = (np.uint64(cell[i]) * GOLDEN + np.uint64(origin[i])) * GOLDEN >> np.uint64(shift)
        while owners[probe]:
            first = np.uint32(owners[probe] - 1)
            if cell[first] == cell[i] and origin[first] == origin[i]:
                break
            probe = np.uint64((np.int64(probe) + 1) & (len(owners) - 1))
        else:
            owners[probe] = i + 1
        slot[i] = owners[probe] - 1


@kernel
def _count_all(grid: Any, slot: Any, addend: Any, seen: Any) -> int:
    """What each robot's sensor reads. Returns every bit that was ever set in a slot.

    A grid too large for the cache is streamed in ahead of the robots, which come in the order of its bands.
    """
    streaming = len(grid) > CACHED_SLOTS
    pace = len(grid) * 256 // len(slot)
    bits = addend[0]
    for i in range(len(slot)):
        if streaming:
            prefetch(grid, (i * pace >> 8) + STREAM_LEAD)
        grid[slot[i]] = crowd = grid[slot[i]] + addend[i]
        bits |= crowd
    for i in range(len(slot)):
        if streaming:
            prefetch(grid, (i * pace >> 8) + STREAM_LEAD)
        seen[i] = grid[slot[i]]
    if len(grid) <= SWEEP_SLOTS_PER_ROBOT * len(slot):
        grid[:] = 0
    else:
        for i in range(len(slot)):
            grid[slot[i]] = 0
    return bits


def _half_bits(table: Occupancy) -> int:
    return np.iinfo(table.grid.dtype).bits // 2


def _others(table: Occupancy, i: int) -> Any:
    return np.int64(table.seen[i] - table.addend[i]) & (1 << _half_bits(table)) - 1


def _marked_others(table: Occupancy, i: int) -> Any:
    return np.int64(table.seen[i] - table.addend[i]) >> _half_bits(table) & (1 << _half_bits(table)) - 1


def _exchange(swarm: Swarm, i: Any, j: Any) -> None:
    shared, counts = swarm.shared, swarm.counts
    hear(shared, counts, i, counts.rounds[j], shared.total[j], shared.marked_total[j])
    hear(shared, counts, j, counts.rounds[i], shared.total[i], shared.marked_total[i])


@kernel
def _share_all(swarm: Swarm, table: Occupancy) -> int:
    """Exchanges around each cell's ring of robots, as `Floor.links` gives them. Returns how many met."""
    slot, last, before, met = table.slot, table.last, table.before, table.met
    meeting = 0
    for i in range(len(slot)):
        met[meeting] = i
        meeting += table.seen[i] != table.addend[i]
    for i in met[:meeting]:
        before[i] = last[slot[i]]
        last[slot[i]] = i + 1
        if before[i]:
            _exchange(swarm, i, np.uint32(before[i] - 1))
    for i in met[:meeting]:
        if _others(table, i) > 1 and not before[i]:
            _exchange(swarm, i, np.uint32(last[slot[i]] - 1))
        last[slot[i]] = 0
    return meeting


@kernel
def _settle_all(swarm: Swarm, table: Occupancy, meeting: int) -> None:
    """Robots that met nobody have nothing to settle, except in rounds when all smooth their totals."""
    everyone = swarm.counts.rounds[0] > swarm.shared.smooth_due[0]
    for k in range(len(table.slot) if everyone else meeting):
        i: Any = np.uint32(k) if everyone else table.met[k]
        settle(swarm.shared, swarm.counts, i, _others(table, i), _marked_others(table, i))


@kernel
def _meet_all(controlled: Controlled, acting: Acting, table: Occupancy) -> None:
    """Each robot meets the others on its cell in the order of their numbers."""
    first, after, slot = acting.first, acting.after, table.slot
    for i in acting.index[::-1]:
        if table.seen[i] != table.addend[i]:
            announce(robot_at(controlled, i))
            after[i], first[slot[i]] = first[slot[i]], i + 1
    for i in range(len(slot)):
        other, others, marked_others = first[slot[i]] - 1 if table.seen[i] != table.addend[i] else -1, 0, 0
        while other >= 0:
            if other != i:
                others, marked_others = others + 1, marked_others + (table.addend[other] > 1)
                call_on_meet(controlled, i, other, others, marked_others)
            other = after[other] - 1
    for i in range(len(slot)):
        if table.seen[i] != table.addend[i]:
            first[slot[i]] = 0


@kernel
def _control_all(
    controlled: Controlled, acting: Acting, swarm: Swarm, places: Places, table: Occupancy
) -> None:
    xs, ys = places.coordinates[0], places.coordinates[-1]
    for i in range(len(xs) if acting.paint.dark.size else 0):  # on a ring, the floor has one row
        robot_at(controlled, i).floor = is_dark(acting.paint, i, xs[i] + 0.5, ys[i] + 0.5)
    if controlled.on_meet:
        _meet_all(controlled, acting, table)
    for i in range(len(xs)):
        decision = swarm.quorum.decision[i] if len(swarm.quorum.decision) else 0
        others, marked_others = _others(table, i), _marked_others(table, i)
        robot, shared = robot_at(controlled, i), swarm.shared
        if len(table.last):
            show_shared(robot, shared.smooth_rounds[i], shared.smooth_total[i], shared.smooth_marked[i])
        call_on_round(controlled, swarm.counts, decision, i, others, marked_others)
        acting.marked_rounds[i] += table.addend[i] > 1
        acting.resting[i], table.addend[i] = robot.resting, 1 + (np.int64(robot.marked) << _half_bits(table))


@kernel
def run_rounds(
    swarm: Swarm,
    graph: Graph,
    places: Places,
    table: Occupancy,
    controlled: Controlled,
    acting: Acting,
    directions: Any,
    rounds: Any,
    moved: bool,
) -> int:
    """Run rounds[0] to rounds[1], and count in those whose remainder by rounds[2] is rounds[3].

    Returns the round it reached. If that is early, the robots have `moved` but need a wider grid.
    """
    first, stop, turns, turn = rounds
    for now in range(first, stop):
        if not (moved and now == first):
            _step_all(swarm, directions)
            for i in range(len(acting.resting)):
                directions[i] = STAY if acting.resting[i] else directions[i]
            _move_all(graph, places, table, directions)
        if now % turns != turn:
            continue
        if len(table.owners):
            _hash_slots(places.cell, table.origin, table.owners, table.hash_shift, table.slot)
        bits = _count_all(table.grid, table.slot, table.addend, table.seen)
        if bits >> (_half_bits(table) - 1) & 1:  # a pile has come close to overflowing its slot
            return now
        meeting = _share_all(swarm, table) if len(table.last) else 0
        # The steps of the firmware's `count_round`. Calling it for each robot is up to four times as slow.
        for i in range(len(directions)):
            tally(swarm.counts, i, _others(table, i), _marked_others(table, i))
        if len(table.last):
            _settle_all(swarm, table, meeting)
        for i in range(len(swarm.quorum.decision)):
            weigh(swarm.quorum, swarm.counts, i, swarm.record, _others(table, i), _marked_others(table, i))
        if controlled.first:
            _control_all(controlled, acting, swarm, places, table)
    return stop
