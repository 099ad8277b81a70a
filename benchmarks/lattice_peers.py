"""Algorithm 2 with marked counts, written as well as we can in tuned NumPy and in Mesa.

Each function sets a swarm up and returns a function that runs some rounds of it.
"""

from collections.abc import Callable

import mesa
import numpy as np
from mesa.discrete_space import CellAgent, OrthogonalVonNeumannGrid

Rounds = Callable[[int], None]
REST_ROUNDS = 10
MARKED = 0.3


def tuned_numpy(robots: int, side: int) -> Rounds:
    """Table look-ups instead of modulo, and one reused grid that holds both counts."""
    random = np.random.default_rng(1)
    x, y = random.integers(side, size=(2, robots))
    east, north = np.array([[2, 0, 1, 1], [1, 1, 2, 0]])
    wrap = np.arange(-1, side + 1) % side
    row_start = np.arange(side) * side
    badge = (1 + 256 * (np.arange(robots) < MARKED * robots)).astype(np.uint16)
    grid = np.zeros(side * side, np.uint16)
    encounters, marked_encounters = np.zeros((2, robots), np.int32)

    def run(rounds: int) -> None:
        nonlocal x, y, encounters, marked_encounters
        for _ in range(rounds):
            direction = random.bit_generator.random_raw(robots // 8 + 1).view(np.uint8)[:robots] & 3
            direction = direction.astype(np.intp)
            x = wrap.take(x + east.take(direction))
            y = wrap.take(y + north.take(direction))
            cell = row_start.take(y) + x
            np.add.at(grid, cell, badge)
            others = grid.take(cell) - badge
            grid[cell] = 0
            encounters += others & 255
            marked_encounters += others >> 8

    return run


class Walker(CellAgent):
    def __init__(self, model: mesa.Model, cell: object, marked: bool) -> None:
        super().__init__(model)
        self.cell = cell
        self.marked = marked
        self.encounters = self.marked_encounters = self.rest = self.rested = 0


def mesa_grid(robots: int, side: int, quorum: int = 0) -> Rounds:
    """Mesa's own grid and agents, with neighbour lists made once and plain loops over the agents.

    With a `quorum`, they follow examples/controllers/gather.py.
    """
    model = mesa.Model(rng=1)
    grid = OrthogonalVonNeumannGrid((side, side), torus=True, random=model.random)
    neighbours = {cell: list(cell.connections.values()) for cell in grid.all_cells}
    cells = list(neighbours)
    walkers = [
        Walker(model, model.random.choice(cells), number < MARKED * robots) for number in range(robots)
    ]
    bits = model.random.getrandbits

    def run(rounds: int) -> None:
        for _ in range(rounds):
            for walker in walkers:
                walker.cell = neighbours[walker.cell][bits(2)]
            for walker in walkers:
                for other in walker.cell.agents:
                    if other is not walker:
                        walker.encounters += 1
                        walker.marked_encounters += other.marked

    def gather(rounds: int) -> None:
        for _ in range(rounds):
            for walker in walkers:
                if not walker.rest:
                    walker.cell = neighbours[walker.cell][bits(2)]
            for walker in walkers:
                before = walker.encounters
                for other in walker.cell.agents:
                    if other is not walker:
                        walker.encounters += 1
                        walker.marked_encounters += other.marked
                if walker.encounters - before >= quorum:
                    walker.rest = REST_ROUNDS
                elif walker.rest:
                    walker.rest -= 1
                walker.rested += walker.rest > 0

    return gather if quorum else run
