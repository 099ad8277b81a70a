"""Who is near a robot. Robots are sorted into cells now and then, and searches allow for their drift since."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from antswarm_sim.arena.layout import Layout


class Grid(NamedTuple):
    left: float
    bottom: float
    columns: int
    rows: int
    columns_per_metre: float
    rows_per_metre: float
    wrap_width: float  # 0 between walls
    wrap_height: float
    drift: float  # the furthest that a robot gets between two sorts
    first_cell: NDArray[np.uint32]  # of each robot's replicate
    cell: NDArray[np.uint32]
    cell_start: NDArray[np.uint32]  # in `order`
    order: NDArray[np.uint32]
    # What the last search found: each robot, and the way to it.
    found: NDArray[np.uint32]
    found_x: NDArray[np.float64]
    found_y: NDArray[np.float64]
    found_gap: NDArray[np.float64]


def make_grid(layout: Layout, robots: int, replicates: int, reach: float, drift: float) -> Grid:
    """For searches of about this reach, with at most two cells a robot."""
    width, height = layout.size
    side = max(reach, math.sqrt(width * height / (2 * robots)))
    columns, rows = (max(1, min(int(length / side), 2 * robots)) for length in (width, height))
    room = robots + 1 + 9 * len(layout.walls)  # contacts with walls are listed after the robots found
    return Grid(
        *map(float, layout.bounds[:2]),
        columns,
        rows,
        columns / width,
        rows / height,
        float(width * layout.wraps),
        float(height * layout.wraps),
        drift,
        first_cell=np.repeat(np.arange(replicates, dtype=np.uint32) * columns * rows, robots),
        cell=np.zeros(robots * replicates, np.uint32),
        cell_start=np.zeros(replicates * columns * rows + 2, np.uint32),
        order=np.zeros(robots * replicates, np.uint32),
        found=np.zeros(room, np.uint32),
        found_x=np.zeros(room),
        found_y=np.zeros(room),
        found_gap=np.zeros(room),
    )


def sort_into_cells(
    grid: Grid, x: NDArray[np.float64], y: NDArray[np.float64], present: NDArray[np.bool_]
) -> None:
    """A counting sort. Robots that are not on the floor go in a last cell, which no search visits."""
    start = grid.cell_start
    for cell in range(len(start)):
        start[cell] = 0
    for i in range(len(x)):
        column = min(int((x[i] - grid.left) * grid.columns_per_metre), grid.columns - 1)
        row = min(int((y[i] - grid.bottom) * grid.rows_per_metre), grid.rows - 1)
        grid.cell[i] = grid.first_cell[i] + row * grid.columns + column if present[i] else len(start) - 2
        start[grid.cell[i]] += 1
    total = 0
    for cell in range(len(start)):
        total += start[cell]
        start[cell] = total
    for i in range(len(x)):
        start[grid.cell[i]] -= 1
        grid.order[start[grid.cell[i]]] = i


def _span(offset: float, reach: float, per_metre: float, cells: int, wraps: bool) -> tuple[int, int]:
    """The first cell within reach along one axis, and how many there are. They may run past the wrap."""
    first = math.floor((offset - reach) * per_metre)
    last = math.floor((offset + reach) * per_metre)
    if wraps:
        return first % cells, min(last - first + 1, cells)
    return max(first, 0), min(last, cells - 1) - max(first, 0) + 1


def shortest(way: float, wrap: float) -> float:
    """The way to the nearest copy of a point. Between walls, `wrap` is 0."""
    return way - (wrap if 2 * way > wrap else 0.0) + (wrap if 2 * way < -wrap else 0.0)


def search(grid: Grid, x: NDArray[np.float64], y: NDArray[np.float64], i: int, reach: float) -> Any:
    """List the others within reach of robot i in `grid.found`, and return their number."""
    wraps = grid.wrap_width > 0
    here_x, here_y, wide = x[i], y[i], reach + grid.drift
    first_column, columns = _span(here_x - grid.left, wide, grid.columns_per_metre, grid.columns, wraps)
    first_row, rows = _span(here_y - grid.bottom, wide, grid.rows_per_metre, grid.rows, wraps)
    count = np.uint32(0)
    for row in range(first_row, first_row + rows):
        row_start = grid.first_cell[i] + (row if row < grid.rows else row - grid.rows) * grid.columns
        column, stop = first_column, first_column + columns
        while stop > 0:  # twice if the span runs past the wrap
            last = grid.cell_start[np.uint32(row_start + min(stop, grid.columns))]
            for place in range(grid.cell_start[np.uint32(row_start + column)], last):
                other = grid.order[np.uint32(place)]
                way_x, way_y = x[other] - here_x, y[other] - here_y
                if wraps:
                    way_x, way_y = shortest(way_x, grid.wrap_width), shortest(way_y, grid.wrap_height)
                grid.found[count], grid.found_x[count], grid.found_y[count] = other, way_x, way_y
                count = np.uint32(count + ((way_x * way_x + way_y * way_y <= reach * reach) & (other != i)))
            column, stop = 0, stop - grid.columns
    return np.int64(count)
