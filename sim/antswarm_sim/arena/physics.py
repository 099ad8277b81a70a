"""Round bodies on two wheels, which slide along whatever they run into and never overlap it."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from antswarm_random import Generator, draw
from antswarm_sim.arena.grid import Grid, search, sort_into_cells

Floats = NDArray[np.float64]

SKIN = 1e-9  # of air round every body, so that rounding never makes two overlap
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
    # A robot need not look around until it or another may have used up this much open floor.
    open_floor: Floats
    open_to_walls: Floats
    clock_rate: Floats
    sending_gain: Floats  # in dB
    receiving_gain: Floats
    sent_ms: Floats  # when in this step it sent a beacon; 0 if it sent none


class Physics(NamedTuple):
    radius: float
    track: float
    slip: float
    longest_stride: float
    sight: float  # the largest gap that the distance sensor reports
    robot_cone: float  # cosine of the widest angle at which it sees a robot's centre
    wall_cone: float  # and a wall's nearest point
    look: float  # the largest gap that a robot looks for others in
    sort_steps: int
    walls: Floats


def move(bodies: Bodies, physics: Physics, grid: Grid, chance: Generator, step: int) -> None:
    """One step of every body, which also takes its sensor's reading."""
    if step % physics.sort_steps == 0:
        sort_into_cells(grid, bodies.x, bodies.y, bodies.present)
    for i in range(len(bodies.x)):
        _roll(bodies, physics, chance, i)
    for i in range(len(bodies.x)):
        way_x, way_y = bodies.stride[i] * bodies.heading_x[i], bodies.stride[i] * bodies.heading_y[i]
        bodies.open_floor[i] -= 2 * physics.longest_stride
        bodies.open_to_walls[i] -= physics.longest_stride
        if min(bodies.open_floor[i], bodies.open_to_walls[i]) < 0 and bodies.present[i]:
            way_x, way_y = _slide(grid, _look_around(bodies, physics, grid, i), way_x, way_y)
        bodies.x[i] += way_x
        bodies.y[i] += way_y
        if grid.wrap_width:
            bodies.x[i] -= grid.wrap_width * math.floor(bodies.x[i] / grid.wrap_width)
            bodies.y[i] -= grid.wrap_height * math.floor(bodies.y[i] / grid.wrap_height)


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


def _look_around(bodies: Bodies, physics: Physics, grid: Grid, i: int) -> int:
    """Read the sensor, and list what robot i could touch in this step, each by its direction and gap."""
    robots = things = search(grid, bodies.x, bodies.y, i, 2 * physics.radius + physics.look)
    margin = physics.sight + 2 * physics.longest_stride
    if bodies.open_to_walls[i] < 0:
        nearest = NOTHING
        for wall in range(len(physics.walls)):
            way_x, way_y = _way_to_wall(physics.walls, wall, bodies.x[i], bodies.y[i])
            grid.found_x[things], grid.found_y[things] = way_x, way_y
            things += way_x * way_x + way_y * way_y < (physics.radius + margin) ** 2
            nearest = min(nearest, way_x * way_x + way_y * way_y)
        bodies.open_to_walls[i] = math.sqrt(nearest) - physics.radius - margin
    ahead, closest, contacts = NOTHING, physics.look, 0
    for thing in range(things):
        way_x, way_y = grid.found_x[thing], grid.found_y[thing]
        distance = math.sqrt(way_x * way_x + way_y * way_y)
        gap = distance - physics.radius * (2 if thing < robots else 1)
        closest = min(closest, gap if thing < robots else NOTHING)
        cone = physics.robot_cone if thing < robots else physics.wall_cone
        in_view = way_x * bodies.heading_x[i] + way_y * bodies.heading_y[i] > cone * distance
        ahead = min(ahead, gap if in_view else NOTHING)
        if gap < physics.longest_stride:
            grid.found_x[contacts], grid.found_y[contacts] = way_x / distance, way_y / distance
            grid.found_gap[contacts] = gap - SKIN
            contacts += 1
    bodies.ahead[i] = ahead if ahead < physics.sight else NOTHING
    bodies.open_floor[i] = closest - margin
    return contacts


def _way_to_wall(walls: Floats, wall: int, x: float, y: float) -> tuple[float, float]:
    way_x, way_y, along_x, along_y = walls[wall, 0] - x, walls[wall, 1] - y, walls[wall, 2], walls[wall, 3]
    share = min(1.0, max(0.0, -(way_x * along_x + way_y * along_y) / (along_x * along_x + along_y * along_y)))
    return way_x + share * along_x, way_y + share * along_y


def _slide(grid: Grid, contacts: int, way_x: float, way_y: float) -> tuple[float, float]:
    """Bend a move along what blocks it most, then shorten it until it closes no gap by more than there is."""
    worst = back_x = back_y = 0.0
    for k in range(contacts):
        excess = way_x * grid.found_x[k] + way_y * grid.found_y[k] - grid.found_gap[k]
        if excess > worst:
            worst, back_x, back_y = excess, excess * grid.found_x[k], excess * grid.found_y[k]
    way_x, way_y, share = way_x - back_x, way_y - back_y, 1.0
    for k in range(contacts):
        closing, gap = way_x * grid.found_x[k] + way_y * grid.found_y[k], max(grid.found_gap[k], 0.0)
        if closing > gap + 1e-15:
            share = min(share, gap / closing)
    return share * way_x, share * way_y
