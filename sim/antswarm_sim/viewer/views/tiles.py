"""A tile for each robot, for trials in which nobody knows where the robots are."""

import math

import numpy as np
import pygame
from pygame import Rect

from antswarm_sim.viewer.brush import Shape, marks
from antswarm_sim.viewer.history import DENSITY
from antswarm_sim.viewer.players import Player
from antswarm_sim.viewer.style import CHOSEN, INK, MARKED, MUTED, PANEL, PLAIN, RULE, Pen, number
from antswarm_sim.viewer.views.base import DECISIONS

USUAL_STATES = ("running", "done")
MOST_TILES = 1000
ASPECT = 1.6
WIDEST = 210
NARROWEST_LETTERED = 62


class TileView:
    encounter: Shape | None = None

    def __init__(self) -> None:
        self._tiles: list[Rect] = []

    def draw(self, pen: Pen, rect: Rect, player: Player) -> None:
        robots = len(player.now.marked)
        across = max(
            math.ceil(math.sqrt(robots * rect.width / rect.height / ASPECT)), rect.width // pen.px(WIDEST)
        )
        width = rect.width / across
        height = min(rect.height / math.ceil(robots / across), width / ASPECT * 1.15)
        self._tiles = [Rect(i % across * width, i // across * height, width, height) for i in range(robots)]
        gap = max(1, int(width / 20))
        for robot, tile in enumerate(self._tiles):
            _draw_tile(pen, tile.move(rect.topleft).inflate(-gap, -gap), player, robot)

    def robot_at(self, pixel: complex) -> int | None:
        return next(
            (i for i, tile in enumerate(self._tiles) if tile.collidepoint(pixel.real, pixel.imag)), None
        )


def _draw_tile(pen: Pen, tile: Rect, player: Player, robot: int) -> None:
    now, corner = player.now, tile.height // 8
    rounds = now.counts["rounds"][robot]
    hue = RULE if np.isnan(rounds) else MARKED if now.marked[robot] else PLAIN
    pygame.draw.rect(pen.surface, PANEL, tile, 0, corner)
    if robot == player.chosen:
        pygame.draw.rect(pen.surface, CHOSEN, tile, pen.px(2), corner)
    inner = tile.inflate(-tile.width // 7, -tile.height // 6)
    bar = Rect(0, 0, inner.width, max(2, inner.height // 14)).move_to(bottomleft=inner.bottomleft)
    pen.surface.fill(RULE, bar)
    if rounds > 0:
        pen.surface.fill(hue, bar.move_to(width=bar.width * min(1, rounds / now.total_rounds)))

    lettered = tile.width >= pen.px(NARROWEST_LETTERED)
    size = round(min(inner.height / 4.1, inner.width / 5.6) / pen.scale)
    radius = pen.px(size) * 0.4 if lettered else inner.height / 3.5
    spot = (
        complex(inner.left + radius, inner.top + pen.px(size) * 0.6)
        if lettered
        else complex(*inner.center) - 1j
    )
    decision = np.nan_to_num(now.counts["decision"][robot]) if "decision" in now.counts else 0
    marks(pen.surface, np.array([spot]), radius, hue, DECISIONS[decision])
    if not lettered:
        return
    left = inner.left + round(2.8 * radius)
    name = pen.text(now.name(robot), size, INK, True, inner.right - left, topleft=(left, inner.top))
    value = number(player.estimates.of(robot)[DENSITY, 1])
    figure = pen.text(value, round(size * 1.15), INK, room=inner.width, topleft=(inner.left, name.bottom))
    if len(now.states):
        state = now.states[robot]
        odd = state not in USUAL_STATES
        pen.text(state, round(size * 0.8), INK if odd else MUTED, odd, inner.width, topleft=figure.bottomleft)
