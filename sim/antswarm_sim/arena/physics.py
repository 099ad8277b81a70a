"""Round bodies on two wheels, which slide along whatever they run into and never overlap it."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from antswarm_random import Generator, draw
from antswarm_sim.arena.grid import Floats, Grid, Indices, draw_up_shortlists, search, sort_into_cells

SKIN = 1e-9  # metres kept clear round every body, so that rounding never makes two overlap
NOTHING = 1e9  # the gap ahead when nothing is in sight


class Bodies(NamedTuple):
    x: Floats
    y: Floats
    heading_x: Floats
    heading_y: Floats
    present: NDArray[np.bool_]  # on the floor
    alive: NDArray[np.bool_]  # and running
    left: Floats  # what each motor is told, from -1 to 1
    right: Floats
    left_stride: Floats  # how far each wheel then rolls in a step, at 1
    right_stride: Floats
    stride: Floats  # of the body, in this step
    ahead: Floats  # the gap that the distance sensor reports
    # The clear distance round each robot. Until movement could have used it up, no search is needed.
    open_floor: Floats
    to_walls: Floats
    measured_x: Floats
    measured_y: Floats
    clock_rate: Floats
    sending_gain: Floats  # in dB
    receiving_gain: Floats
    sent_ms: Floats  # when in this step it sent a beacon; 0 if it sent none
    queue: Indices  # scratch


class Physics(NamedTuple):
    radius: float
    track: float
    slip: float
    longest_stride: float
    sight: float  # the largest gap that the distance sensor reports
    robot_cone: float  # cosine of the widest angle at which it sees a robot's centre
    wall_cone: float  # and a wall's nearest point
    sort_steps: int
    walls: Floats


def move(bodies: Bodies, physics: Physics, grid: Grid, chance: Generator, step: int) -> None:
    """One step of every body, which also takes its sensor's reading."""
    if step % physics.sort_steps == 0:
        sort_into_cells(grid, bodies.x, bodies.y, bodies.present)
        draw_up_shortlists(grid, bodies.x, bodies.y)
    for i in range(len(bodies.x)):
        _roll(bodies, physics, chance, i)
    near = 0
    for i in range(len(bodies.x)):  # without branches, which the processor could not predict
        bodies.open_floor[i] -= 2 * physics.longest_stride
        free = bodies.open_floor[i] >= 0
        bodies.x[i] += free * bodies.stride[i] * bodies.heading_x[i]
        bodies.y[i] += free * bodies.stride[i] * bodies.heading_y[i]
        bodies.queue[np.uint32(near)] = i
        near += bodies.present[i] > free
    for k in range(near):
        _sense_and_move(bodies, physics, grid, bodies.queue[k])
    if grid.wrap_width:
        for i in range(len(bodies.x)):
            bodies.x[i] -= grid.wrap_width * np.floor(bodies.x[i] / grid.wrap_width)
            bodies.y[i] -= grid.wrap_height * np.floor(bodies.y[i] / grid.wrap_height)


def _roll(bodies: Bodies, physics: Physics, chance: Generator, i: int) -> None:
    bits = draw(chance, i)
    left = bodies.left[i] * bodies.left_stride[i] * (1 - (bits & 255) * (physics.slip / 255))
    right = bodies.right[i] * bodies.right_stride[i] * (1 - (bits >> 8) * (physics.slip / 255))
    bodies.stride[i] = (left + right) / 2
    # A Pade tangent of half the turn: quicker than sin and cos, and the same bits on every platform.
    half = (right - left) * (0.5 / physics.track)
    rise, run = half * (15 - half * half), 15 - 6 * half * half
    scale = 1 / (run * run + rise * rise)
    cos, sin = (run * run - rise * rise) * scale, 2 * run * rise * scale
    x, y = bodies.heading_x[i], bodies.heading_y[i]
    bodies.heading_x[i], bodies.heading_y[i] = cos * x - sin * y, sin * x + cos * y


def _sense_and_move(bodies: Bodies, physics: Physics, grid: Grid, i: Any) -> None:
    """Read robot i's sensor, and move it as far as what it could touch allows."""
    x, y, heading_x, heading_y = bodies.x[i], bodies.y[i], bodies.heading_x[i], bodies.heading_y[i]
    robots = things = search(grid, bodies.x, bodies.y, i, grid.close)
    margin = physics.sight + 2 * physics.longest_stride
    # The walls are no nearer than when last measured, less the way that the robot has come since.
    to_walls = bodies.to_walls[i] - abs(x - bodies.measured_x[i]) - abs(y - bodies.measured_y[i])
    if to_walls < physics.radius + margin:
        nearest = NOTHING
        for wall in range(len(physics.walls)):
            way_x, way_y = _way_to_wall(physics.walls, wall, x, y)
            grid.found_x[things], grid.found_y[things] = way_x, way_y
            things += way_x * way_x + way_y * way_y < (physics.radius + margin) ** 2
            nearest = min(nearest, way_x * way_x + way_y * way_y)
        bodies.to_walls[i] = to_walls = math.sqrt(nearest)
        bodies.measured_x[i], bodies.measured_y[i] = x, y
    ahead, closest, contacts = NOTHING, min(grid.close - 2 * physics.radius, to_walls - physics.radius), 0
    for thing in range(things):
        way_x, way_y = grid.found_x[thing], grid.found_y[thing]
        distance = math.sqrt(way_x * way_x + way_y * way_y)
        gap = distance - physics.radius * (2 if thing < robots else 1)
        cone = physics.robot_cone if thing < robots else physics.wall_cone
        ahead = min(ahead, gap + 2 * NOTHING * (way_x * heading_x + way_y * heading_y <= cone * distance))
        closest = min(closest, gap)
        slot, unit = np.uint32(contacts), 1 / distance
        grid.found_x[slot], grid.found_y[slot], grid.found_gap[slot] = way_x * unit, way_y * unit, gap - SKIN
        contacts += gap < physics.longest_stride
    bodies.ahead[i] = ahead if ahead < physics.sight else NOTHING
    bodies.open_floor[i] = closest - margin
    way_x, way_y = _slide(grid, contacts, bodies.stride[i] * heading_x, bodies.stride[i] * heading_y)
    bodies.x[i], bodies.y[i] = x + way_x, y + way_y


def _way_to_wall(walls: Floats, wall: int, x: float, y: float) -> tuple[float, float]:
    way_x, way_y, along_x, along_y = walls[wall, 0] - x, walls[wall, 1] - y, walls[wall, 2], walls[wall, 3]
    share = min(1.0, max(0.0, -(way_x * along_x + way_y * along_y) / (along_x * along_x + along_y * along_y)))
    return way_x + share * along_x, way_y + share * along_y


def _slide(grid: Grid, contacts: int, way_x: float, way_y: float) -> tuple[float, float]:
    """Deflect a move along the thing that blocks it most, then shorten it so that it overlaps nothing."""
    worst, most = 0.0, 0
    for k in range(contacts):
        excess = way_x * grid.found_x[k] + way_y * grid.found_y[k] - grid.found_gap[k]
        worst, most = max(worst, excess), k if excess > worst else most
    way_x, way_y, share = way_x - worst * grid.found_x[most], way_y - worst * grid.found_y[most], 1.0
    for k in range(contacts if contacts > 1 else 0):
        closing, gap = way_x * grid.found_x[k] + way_y * grid.found_y[k], max(grid.found_gap[k], 0.0)
        share = min(share, gap / closing if closing > gap + 1e-15 else 1.0)
    return share * way_x, share * way_y
