"""A round on the lattice, as passes over all robots. Separate passes let most of them vectorise."""

from typing import Any, NamedTuple

import numpy as np

from antswarm_density import Counts, simple_step, tally
from antswarm_quorum import Quorum, weigh
from antswarm_random import Generator, sow
from antswarm_share import Shared, hear, settle
from antswarm_sim.jit import kernel
from antswarm_sim.lattice.graph import Graph, Places, move, place, wrapped
from antswarm_walks import SIMPLE, Course, set_out, walk_step

GOLDEN = np.uint64(0x9E3779B97F4A7C15)
SWEEP_SLOTS_PER_ROBOT = 24  # up to here, wiping the whole grid is quicker than retracing the robots


class Swarm(NamedTuple):
    """The firmware's state, an entry a robot."""

    generator: Generator
    course: Course
    counts: Counts
    shared: Shared
    quorum: Quorum
    walk: int
    directions: int
    weights: tuple[int, int, int]


class Census(NamedTuple):
    """Who is where. A cell's slot holds its robots in the low bits and its marked robots in the high."""

    grid: Any
    half_bits: int
    slot: Any
    badge: Any  # what each robot adds to its slot
    seen: Any
    origin: Any  # the first cell of each robot's replicate
    owners: Any  # for a world too large for a slot a cell: a hash table of each cell's first robot
    hash_shift: int
    last: Any  # for sharing: each slot's last robot, and the one before each robot, counted from 1
    before: Any


@kernel
def scatter_robots(graph: Graph, places: Places, seeds: Any, numbers: Any) -> None:
    for i in range(len(seeds)):
        place(graph, places, i, seeds[i], numbers[i])


@kernel
def wake_robots(swarm: Swarm, seeds: Any, numbers: Any) -> None:
    for i in range(len(seeds)):
        sow(swarm.generator, i, seeds[i], numbers[i])
    for i in range(len(seeds)):
        set_out(swarm.walk, swarm.generator, swarm.course, i, swarm.directions)


def _step_all(swarm: Swarm, directions: Any) -> None:
    if swarm.walk == SIMPLE:
        for i in range(len(directions)):
            directions[i] = simple_step(swarm.generator, i, np.uint16(swarm.directions))  # type: ignore[arg-type]
    else:
        for i in range(len(directions)):
            directions[i] = walk_step(swarm.walk, swarm.generator, swarm.course, i, swarm.directions)


def _move_on_plane(graph: Graph, places: Places, census: Census, directions: Any) -> None:
    """`move` for the paper's own torus, in a form that vectorises."""
    xs, ys, side = places.coordinates[0], places.coordinates[1], np.int32(graph.side)
    for i in range(len(directions)):
        direction = directions[i]
        xs[i] = x = wrapped(np.int32(xs[i] + (direction == 0) - (direction == 1)), side)  # type: ignore[arg-type]
        ys[i] = y = wrapped(np.int32(ys[i] + (direction == 2) - (direction == 3)), side)  # type: ignore[arg-type]
        census.slot[i] = census.origin[i] + np.int32(y) * side + np.int32(x)


def _move_all(graph: Graph, places: Places, census: Census, directions: Any) -> None:
    if graph.dims == 2 and not len(census.owners):
        _move_on_plane(graph, places, census, directions)
        return
    for i in range(len(directions)):
        move(graph, places, i, directions[i])
    for i in range(len(directions)):
        census.slot[i] = census.origin[i] + places.cell[i]


def _hash_slots(places: Places, census: Census) -> None:
    owners, cell, origin = census.owners, places.cell, census.origin
    owners[:] = 0
    for i in range(len(cell)):
        probe = (np.uint64(cell[i]) * GOLDEN + np.uint64(origin[i])) * GOLDEN >> np.uint64(census.hash_shift)
        while owners[probe] and (
            cell[owners[probe] - 1] != cell[i] or origin[owners[probe] - 1] != origin[i]
        ):
            probe = np.uint64((np.int64(probe) + 1) & (len(owners) - 1))
        if not owners[probe]:
            owners[probe] = i + 1
        census.slot[i] = owners[probe] - 1


def _count_all(census: Census) -> bool:
    """What each robot's sensor reads. False if a pile comes too close to overflowing the grid."""
    grid, slot, badge = census.grid, census.slot, census.badge
    bits = badge[0]
    for i in range(len(slot)):
        grid[slot[i]] = crowd = grid[slot[i]] + badge[i]
        bits |= crowd
    for i in range(len(slot)):
        census.seen[i] = grid[slot[i]]
    if len(grid) <= SWEEP_SLOTS_PER_ROBOT * len(slot):
        grid[:] = 0
    else:
        for i in range(len(slot)):
            grid[slot[i]] = 0
    return not bits >> (census.half_bits - 1) & 1


def _others(census: Census, i: int) -> Any:
    return np.int64(census.seen[i] - census.badge[i]) & (1 << census.half_bits) - 1


def _marked_others(census: Census, i: int) -> Any:
    return np.int64(census.seen[i] - census.badge[i]) >> census.half_bits


def _exchange(swarm: Swarm, i: int, j: int) -> None:
    shared, counts = swarm.shared, swarm.counts
    hear(shared, counts, i, counts.rounds[j], shared.total[j], shared.marked_total[j])
    hear(shared, counts, j, counts.rounds[i], shared.total[i], shared.marked_total[i])


def _share_all(swarm: Swarm, census: Census) -> None:
    """Exchanges around each cell's ring of robots, as `Floor.links` gives them."""
    slot, last, before = census.slot, census.last, census.before
    for i in range(len(slot)):
        if census.seen[i] != census.badge[i]:
            before[i] = last[slot[i]]
            last[slot[i]] = i + 1
            if before[i]:
                _exchange(swarm, i, before[i] - 1)
    for i in range(len(slot)):
        if census.seen[i] != census.badge[i] and not before[i]:
            if _others(census, i) > 1:
                _exchange(swarm, i, last[slot[i]] - 1)
            last[slot[i]] = 0


@kernel
def run_rounds(
    swarm: Swarm, graph: Graph, places: Places, census: Census, directions: Any, rounds: Any, moved: bool
) -> int:
    """Run rounds[0] to rounds[1], and count in those whose remainder by rounds[2] is rounds[3].

    Returns the round it reached. If that is early, the robots have `moved` but need a wider grid.
    """
    first, stop, turns, turn = rounds
    for now in range(first, stop):
        if not (moved and now == first):
            _step_all(swarm, directions)
            _move_all(graph, places, census, directions)
        if now % turns != turn:
            continue
        if len(census.owners):
            _hash_slots(places, census)
        if not _count_all(census):
            return now
        if len(census.last):
            _share_all(swarm, census)
        for i in range(len(directions)):
            tally(swarm.counts, i, _others(census, i), _marked_others(census, i))
        for i in range(len(swarm.shared.total)):
            settle(swarm.shared, swarm.counts, i, _others(census, i), _marked_others(census, i))
        for i in range(len(swarm.quorum.decision)):
            weigh(swarm.quorum, swarm.counts, i, swarm.weights, _others(census, i), _marked_others(census, i))
    return stop
