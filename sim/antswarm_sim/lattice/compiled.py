"""The compiled engine: lays out many robots' state for the kernels, and shares rounds among threads."""

import copy
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from typing import Any

import numpy as np
from numpy.typing import NDArray

from antswarm_density import Counts
from antswarm_quorum import Quorum
from antswarm_random import Generator
from antswarm_record import NUMBER, SEED, WALK, WEIGHTS
from antswarm_share import Shared
from antswarm_sim.controller.calls import Controlled
from antswarm_sim.controller.compiled import Robots
from antswarm_sim.counters import counters
from antswarm_sim.estimates import Columns
from antswarm_sim.jit import as_tuple, columns
from antswarm_sim.lattice.graph import (
    BAND_BITS,
    TORUS,
    Graph,
    Places,
    drawn_positions,
    make_graph,
    visiting_order,
)
from antswarm_sim.lattice.kernels import (
    CACHED_SLOTS,
    SET_UP_ROBOTS,
    SHORT_SIDE,
    Acting,
    Occupancy,
    Swarm,
    place_robots,
    run_rounds,
    seed_robots,
)
from antswarm_sim.lattice.settings import LatticeSettings
from antswarm_sim.paint import make_paint
from antswarm_sim.records import scenario_record
from antswarm_sim.scenario import is_marked, replicate_seed
from antswarm_walks import Course

DENSE_CELLS = 1 << 22  # a world of up to this size gets a grid slot for every cell
DENSE_CELLS_PER_ROBOT = 48  # so does a larger one with at most this many cells per robot
# Narrow integers are quicker, and are widened when a pile or a long run could overflow them.
BYTE_SLOTS = 1 << 19
BYTE_SLOTS_PER_ROBOT = 4
NARROW_ROUNDS = 1 << 24  # of at most 127 encounters each
RESORT_ROUNDS = 200  # by then, robots have strayed too far from their bands for the cache
THREAD_ROBOTS = 20_000  # a smaller swarm does not repay a second thread
MAX_WORKERS = 3  # every worker repeats the walking, so more gain little and cost memory


class CompiledWorld:
    def __init__(self, scenario: LatticeSettings, replicates: range, threads: int = 1) -> None:
        self.scenario = scenario
        self.round = 0
        batch, robots = len(replicates), scenario.robots
        seeds = np.repeat(replicate_seed(scenario.seed, np.array(replicates)), robots)
        numbers = np.tile(np.arange(robots), batch)
        self.marked = is_marked(numbers, robots, scenario.marked_robots, seeds)

        graph = make_graph(scenario)
        places = _places(graph, seeds, numbers)
        swarm = _swarm(scenario, len(seeds))
        for first in range(0, len(seeds), SET_UP_ROBOTS):
            seed_robots(swarm, seeds, numbers, first)
        table = _occupancy(scenario, batch, self.marked)
        self.robots: Robots | None = None
        if scenario.program:
            self.robots = Robots(scenario.program, scenario.param or {}, scenario_record(scenario))
            self.robots.add({SEED: seeds, NUMBER: numbers})
            self.robots.records["marked"] = self.marked
        self.workers = [_Worker(swarm, graph, places, table, self.robots, _acting(scenario, seeds, table))]
        if scenario.cells >> BAND_BITS:
            order = visiting_order(places.cell.reshape(batch, robots))
            self.workers[0].reorder((order + robots * np.arange(batch)[:, None]).ravel())
        # Walking ignores the counts, so each thread can walk a copy of the swarm and count only its rounds.
        if len(seeds) >= THREAD_ROBOTS and not (scenario.share or self.robots or len(swarm.quorum.decision)):
            self.workers += [copy.deepcopy(self.workers[0]) for _ in range(min(threads, MAX_WORKERS) - 1)]

    def advance(self, rounds: int) -> None:
        first, self.round = self.round, self.round + rounds
        turns = len(self.workers)
        if turns == 1:
            self.workers[0].run(first, self.round, 1, 0)
            if self.robots:
                self.marked = self.workers[0].by_number(self.workers[0].table.addend > 1)
            return
        with ThreadPoolExecutor(turns) as pool:
            list(pool.map(lambda turn: self.workers[turn].run(first, self.round, turns, turn), range(turns)))

    def counts(self) -> Columns:
        parts = [worker.counts() for worker in self.workers]
        counts, first = {name: _total([part[name] for part in parts]) for name in parts[0]}, self.workers[0]
        if self.robots:
            counts |= {name: first.by_number(column) for name, column in self.robots.columns().items()}
            counts |= self.scenario.truths(
                self.marked, first.by_number(first.acting.marked_rounds), self.round
            )
        return counts

    def lights(self) -> NDArray[Any] | None:
        lit = self.robots and "light" in self.robots.controller.uses
        return self.workers[0].by_number(self.robots.records["light"]) if self.robots and lit else None

    def positions(self) -> NDArray[Any] | None:
        first = self.workers[0]
        return drawn_positions(
            self.scenario, [first.by_number(axis) for axis in first.places.coordinates[:2]]
        )

    def pile_up(self) -> None:
        """Put every robot on the first cell, as if all had just met."""
        for worker in self.workers:
            worker.places.cell[:] = worker.places.coordinates[:] = 0


class _Worker:
    """The state that one thread works on."""

    def __init__(
        self, swarm: Swarm, graph: Graph, places: Places, table: Occupancy, robots: Any, acting: Acting
    ) -> None:
        self.swarm, self.graph, self.places, self.table = swarm, graph, places, table
        self.robots, self.acting = robots, acting
        self.directions = np.zeros(len(table.slot), np.int16)
        self.order: Any = slice(None)  # which robot is at each index
        self.sorted_at = 0
        # Sorting again helps only on a torus, where robots move locally. With sharing it would alter links.
        large_grid = len(table.grid) > CACHED_SLOTS and not len(table.owners)
        self.resorts = large_grid and graph.kind == TORUS and not (len(table.last) or robots)

    def run(self, first: int, stop: int, turns: int, turn: int) -> None:
        if stop > NARROW_ROUNDS:
            self._widen(np.uint64)
        if self.resorts and first >= self.sorted_at + RESORT_ROUNDS:
            self.sorted_at = first
            self.reorder(visiting_order(self.table.slot))
        moved = False
        while (first := self._run((first, stop, turns, turn), moved)) < stop:
            self._widen(np.uint16 if self.table.grid.dtype == np.uint8 else np.uint64)
            moved = True

    def reorder(self, order: NDArray[np.intp]) -> None:
        swarm: Any = self.swarm
        places: Any = self.places
        firmware = (*swarm.generator, *swarm.course, *swarm.counts, *swarm.shared, *swarm.quorum)
        world = (places.cell, *places.coordinates, *places.generator, self.table.addend, self.table.origin)
        for column in filter(len, firmware + world + ((self.robots.records,) if self.robots else ())):
            column[:] = column.take(order)
        if len(self.acting.index):  # a controller's robots are sorted only once
            self.acting.index[order] = np.arange(len(order))
        self.order = order if isinstance(self.order, slice) else self.order.take(order)

    def counts(self) -> Columns:
        named = counters(self.swarm.counts, self.swarm.shared, self.swarm.quorum)
        return {name: self.by_number(column) for name, column in named.items()}

    def by_number(self, column: Any) -> NDArray[Any]:
        result = np.empty_like(column)
        result[self.order] = column
        return result

    def _run(self, rounds: tuple[int, ...], moved: bool) -> int:
        world = self.swarm, self.graph, self.places, self.table
        with self.robots.running() if self.robots else nullcontext(Controlled()) as controlled:
            return run_rounds(*world, controlled, self.acting, self.directions, rounds, moved)

    def _widen(self, width: type[np.unsignedinteger]) -> None:
        if self.table.grid.dtype == width:
            return
        self.table = self.table._replace(**_grid(len(self.table.grid), self.table.addend > 1, width))
        if width == np.uint64:
            counts: Any = self.swarm.counts
            self.swarm = self.swarm._replace(
                counts=counts._make(column.astype(np.int64) for column in counts)
            )


def _total(parts: list[NDArray[Any]]) -> NDArray[Any]:
    """The sum has 64 bits, so that users' arithmetic on it does not overflow."""
    return sum(parts[1:], parts[0].astype(np.promote_types(parts[0].dtype, np.int64)))


def _places(graph: Graph, seeds: NDArray[Any], numbers: NDArray[Any]) -> Places:
    robots = len(seeds)
    coordinates = np.zeros((graph.dims, robots), np.int16 if graph.side < SHORT_SIDE else np.int32)
    places = Places(np.zeros(robots, np.int64), coordinates, columns(Generator, robots))
    for first in range(0, robots, SET_UP_ROBOTS):
        place_robots(graph, places, seeds, numbers, first)
    return places


def _swarm(scenario: LatticeSettings, robots: int) -> Swarm:
    record = tuple(map(int, scenario_record(scenario)[: WEIGHTS + 3]))
    quorum: Any = columns(Quorum, robots * any(record[WEIGHTS:]))
    quorum.drift[:] = record[WEIGHTS]
    return Swarm(
        columns(Generator, robots),
        columns(Course, robots),
        as_tuple(Counts(lambda typecode: np.zeros(robots, np.int32))),  # type: ignore[arg-type, return-value]
        columns(Shared, robots * scenario.share),
        quorum,
        record[WALK],
        scenario.directions,
        record,
    )


def _acting(scenario: LatticeSettings, seeds: NDArray[Any], table: Occupancy) -> Acting:
    controller = scenario.program
    robots = len(seeds) if controller else 0
    meeting = bool(controller and "meetings" in controller.needs)
    return Acting(
        paint=make_paint(scenario, seeds[:: scenario.robots]),
        resting=np.zeros(robots, bool),
        marked_rounds=np.zeros(robots, np.int64),
        index=np.arange(robots * meeting, dtype=np.uint32),
        first=np.zeros(len(table.grid) * meeting, np.int32),
        after=np.zeros(robots * meeting, np.int32),
    )


def _occupancy(scenario: LatticeSettings, batch: int, marked: NDArray[np.bool_]) -> Occupancy:
    robots = len(marked)
    dense = batch * scenario.cells <= max(DENSE_CELLS, DENSE_CELLS_PER_ROBOT * robots)
    slots = batch * scenario.cells if dense else robots
    hash_bits = (8 * robots).bit_length()
    return Occupancy(
        slot=np.zeros(robots, np.uint32),
        origin=np.repeat(
            np.arange(batch, dtype=np.uint32) * (scenario.cells if dense else 1), scenario.robots
        ),
        owners=np.zeros(0 if dense else 1 << hash_bits, np.int32),
        hash_shift=64 - hash_bits,
        last=np.zeros(slots * scenario.share, np.int32),
        before=np.zeros(robots * scenario.share, np.int32),
        met=np.zeros(robots * scenario.share, np.uint32),
        **_grid(
            slots, marked, np.uint8 if slots >= max(BYTE_SLOTS, BYTE_SLOTS_PER_ROBOT * robots) else np.uint16
        ),
    )


def _grid(slots: int, marked: NDArray[np.bool_], width: type[np.unsignedinteger]) -> dict[str, Any]:
    addend = 1 + (marked.astype(width) << np.iinfo(width).bits // 2)
    return {"grid": np.zeros(slots, width), "addend": addend, "seen": np.zeros_like(addend)}
