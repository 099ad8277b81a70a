"""The floor plan: an outline and obstacles, all as polygons in metres."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import combinations

from antswarm_sim.errors import BadInput

Point = tuple[float, float]
Polygon = tuple[Point, ...]
Shape = str | Polygon

MAX_METRES = 10_000
MAX_CORNERS = 2_000
CIRCLE_CORNERS = 48
AREA_TOLERANCE = 0.01  # the share of the floor that may be overlapped or cut off
NUMBER = r"(\d+(?:[.,]\d*)?|\.\d+)\s*m?"
RECTANGLE = re.compile(rf"\s*(torus\s*:)?\s*{NUMBER}\s*[x*\u00d7]\s*{NUMBER}\s*", re.IGNORECASE)
CIRCLE = re.compile(rf"\s*circle\s*:\s*{NUMBER}\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    outline: Polygon
    obstacles: tuple[Polygon, ...]
    wraps: bool  # a torus, whose outline is no wall

    @cached_property
    def bounds(self) -> tuple[float, float, float, float]:
        """Left, bottom, right and top."""
        xs, ys = zip(*self.outline, strict=True)
        return min(xs), min(ys), max(xs), max(ys)

    @property
    def size(self) -> Point:
        left, bottom, right, top = self.bounds
        return right - left, top - bottom

    @cached_property
    def area(self) -> float:
        """Of the free floor."""
        return _area(self.outline) - sum(map(_area, self.obstacles))

    @cached_property
    def diameter(self) -> float:
        """The furthest that two points can be apart."""
        return max(math.dist(*pair) for pair in combinations(self.outline, 2)) / (2 if self.wraps else 1)

    @cached_property
    def walls(self) -> tuple[tuple[Point, Point], ...]:
        solid = self.obstacles if self.wraps else (self.outline, *self.obstacles)
        return tuple(edge for polygon in solid for edge in edges(polygon))

    @property
    def wall_length(self) -> float:
        return sum(math.dist(*wall) for wall in self.walls)


@lru_cache(maxsize=64)
def make_layout(arena: Shape, obstacles: tuple[Shape, ...] = ()) -> Layout:
    wraps = isinstance(arena, str) and arena.strip().lower().startswith("torus")
    layout = Layout(_polygon(arena), tuple(map(_obstacle, obstacles)), wraps)
    if len(layout.walls) > MAX_CORNERS:
        raise BadInput(f"the arena and its obstacles are past the limit of {MAX_CORNERS:,} corners")
    if obstacles or not isinstance(arena, str):
        _check_polygons(layout)
    return layout


def _check_polygons(layout: Layout) -> None:
    """The polygons' areas add up to the free floor only if none crosses itself or another."""
    import shapely

    outline, *obstacles = polygons = [shapely.Polygon(each) for each in (layout.outline, *layout.obstacles)]
    if not shapely.is_valid(polygons).all():
        raise BadInput("the outline of the arena or of an obstacle crosses itself; give its corners in order")
    free = outline.difference(shapely.union_all(obstacles)).area
    if layout.area <= 0 or free - layout.area > AREA_TOLERANCE * free:
        raise BadInput("obstacles overlap, fill the arena or lie outside it")


def edges(polygon: Polygon) -> Iterator[tuple[Point, Point]]:
    return (edge for edge in zip(polygon, polygon[1:] + polygon[:1], strict=True) if edge[0] != edge[1])


def _area(polygon: Polygon) -> float:
    return abs(sum(x * next_y - next_x * y for (x, y), (next_x, next_y) in edges(polygon))) / 2


def _polygon(shape: Shape) -> Polygon:
    if not isinstance(shape, str):
        return _checked(shape)
    if match := RECTANGLE.fullmatch(shape):
        width, height = _metres(match[2]), _metres(match[3])
        return _checked(((0.0, 0.0), (width, 0.0), (width, height), (0.0, height)))
    if match := CIRCLE.fullmatch(shape):
        radius, angle = _metres(match[1]) / 2, math.tau / CIRCLE_CORNERS
        corner = radius * math.sqrt(angle / math.sin(angle))  # gives the polygon the circle's area
        turns = [angle * (k + 0.5) for k in range(CIRCLE_CORNERS)]
        return _checked(tuple((radius + corner * math.cos(a), radius + corner * math.sin(a)) for a in turns))
    raise BadInput(
        f"{shape!r} is no shape: give WIDTHxHEIGHT, circle:DIAMETER or torus:WIDTHxHEIGHT in metres, "
        "or a list of corners in a scenario file"
    )


def _obstacle(shape: Shape) -> Polygon:
    if not isinstance(shape, str):
        return _checked(shape)
    form, _, centre = shape.partition("@")
    try:
        x, y = map(float, centre.split(","))
    except ValueError:
        raise BadInput(f"the obstacle {shape!r} needs its centre, as in 0.4x0.2@1.5,1") from None
    corners = _polygon(form)
    middle_x, middle_y = (sum(axis) / len(corners) for axis in zip(*corners, strict=True))
    return _checked(
        tuple((x + corner_x - middle_x, y + corner_y - middle_y) for corner_x, corner_y in corners)
    )


def _metres(text: str) -> float:
    return float(text.replace(",", "."))


def _checked(polygon: Polygon) -> Polygon:
    if not all(abs(metres) <= MAX_METRES for corner in polygon for metres in corner):
        raise BadInput(f"the arena is past the limit of {MAX_METRES:,} metres")
    if _area(polygon) < 1e-9:
        raise BadInput(
            "an arena or obstacle has no area: give sizes above 0, or three or more corners in order"
        )
    return polygon
