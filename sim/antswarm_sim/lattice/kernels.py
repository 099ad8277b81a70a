"""A round on the lattice, as passes over all robots. Separate passes let most of them vectorise.

Passes that cannot vectorise are separate kernels, which keeps their loop variables in registers.
"""

from typing import Any, NamedTuple

import numpy as np

from antswarm_density import Counts, tally
from antswarm_quorum import Quorum, weigh
from antswarm_random import Generator, seed_generator
from antswarm_share import Shared, hear, settle
from antswarm_sim.jit import kernel, prefetch
from antswarm_sim.lattice.graph import TORUS, Graph, Places, move, place
from antswarm_walks import PERSISTENT, SIMPLE, Course, set_out, walk_step

SET_UP_ROBOTS = 1 << 19  # at a time, so that Ctrl-C gets a turn
PLANE_DIRECTIONS = 4
SHORT_SIDE = 1 << 15  # below it, coordinates fit 16 bits
CACHED_SLOTS = 1 << 21
STREAM_LEAD = 1 << 17
GOLDEN = np.uint64(0x9E3779B97F4A7C15)
SWEEP_SLOTS_PER_ROBOT = 24  # up to this ratio, clearing the whole grid beats clearing each robot's slot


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
def run_rounds(
    swarm: Swarm, graph: Graph, places: Places, table: Occupancy, directions: Any, rounds: Any, moved: bool
) -> int:
    """Run rounds[0] to rounds[1], and count in those whose remainder by rounds[2] is rounds[3].

    Returns the round it reached. If that is early, the robots have `moved` but need a wider grid.
    """
    first, stop, turns, turn = rounds
    for now in range(first, stop):
        if not (moved and now == first):
            _step_all(swarm, directions)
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
    return stop
