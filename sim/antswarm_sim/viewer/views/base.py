"""What the scene asks of a view, and what the views of positions have in common."""

from typing import Any, Protocol

import numpy as np
import pygame
from numpy.typing import NDArray
from pygame import Rect, Surface

from antswarm_sim.viewer.brush import Points, Shape, marks, pairs
from antswarm_sim.viewer.camera import Camera
from antswarm_sim.viewer.players import Player
from antswarm_sim.viewer.snapshot import Snapshot
from antswarm_sim.viewer.style import BACKDROP, CHOSEN, MARKED, PLAIN, Pen

DECISIONS: dict[int, Shape] = {0: "disc", 1: "up", -1: "down"}
REACH = 12  # how far from a robot a click may land


class View(Protocol):
    encounter: Shape | None  # for the legend

    def draw(self, pen: Pen, rect: Rect, player: Player) -> None: ...

    def robot_at(self, pixel: complex) -> int | None:
        """`pixel` counts from the view's corner."""


class Map:
    """Robots at their places, seen through a camera."""

    encounter: Shape | None = "box"

    def __init__(self, camera: Camera) -> None:
        self.camera = camera
        self.layers: dict[str, str] = {}  # what can be hidden, by its key
        self.hidden: set[str] = set()
        self.canvas = Surface((1, 1), depth=32)
        self._drawn: tuple[NDArray[Any] | slice, Points, Any] = (slice(None), np.empty(0, complex), 0)
        self._reach = 0

    def toggle(self, key: str) -> None:
        self.hidden ^= {self.layers[key]}

    def shows(self, layer: str) -> bool:
        return layer not in self.hidden

    def paint(self, pen: Pen, player: Player) -> None:
        raise NotImplementedError

    def draw(self, pen: Pen, rect: Rect, player: Player) -> None:
        if self.canvas.size != rect.size:
            self.canvas = Surface(rect.size, depth=32)
        self.camera.screen = complex(*rect.size)
        self.canvas.fill(BACKDROP)
        self._reach = pen.px(REACH)
        self.paint(pen, player)
        self._paint_chosen(pen, player.chosen)
        pen.surface.blit(self.canvas, rect)

    def robot_at(self, pixel: complex) -> int | None:
        robots, pixels, radii = self._drawn
        distances = np.abs(pixels - pixel)
        if not (distances <= np.maximum(radii, self._reach)).any():
            return None
        nearest = np.argmin(distances)
        return int(nearest if isinstance(robots, slice) else robots[nearest])

    def paint_robots(
        self, pen: Pen, now: Snapshot, robots: NDArray[Any] | slice, pixels: Points, radii: Any
    ) -> None:
        """Colour says whether a robot is marked, and shape what it has decided. One radius, or one each."""
        marked = now.marked[robots].astype(bool, copy=False)
        kinds: list[tuple[Any, Any]] = [(~marked, PLAIN), (marked, MARKED)]
        shapes: list[tuple[Any, Shape]] = [(np.True_, "disc")]
        if "decision" in now.counts:
            decisions = np.nan_to_num(now.counts["decision"][robots])
            shapes = [(decisions == decision, shape) for decision, shape in DECISIONS.items()]
        for radius in np.unique(radii):
            for kind, colour in kinds:
                for decided, shape in shapes:
                    marks(self.canvas, pixels[kind & (decided & (radii == radius))], radius, colour, shape)
        self._drawn = robots, pixels, radii

    def _paint_chosen(self, pen: Pen, chosen: int) -> None:
        robots, pixels, radii = self._drawn
        for place in [chosen] if isinstance(robots, slice) else np.flatnonzero(robots == chosen):
            radius = np.broadcast_to(radii, pixels.shape)[place] + pen.px(7)
            pygame.draw.aacircle(self.canvas, CHOSEN, pairs(pixels[place : place + 1])[0], radius, pen.px(3))


def glide(before: Points, now: Points, share: float, longest: float) -> Points:
    """Positions between two rounds. A jump longer than `longest` went across the world's edge."""
    if share >= 1:
        return now
    step = now - before
    return np.where(np.abs(step) <= longest, now - step * (1 - share), now)
