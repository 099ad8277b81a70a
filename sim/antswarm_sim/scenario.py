"""The settings that every world has, and what the engines and the window ask of a world."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Protocol

from msgspec import Meta, Struct

import antswarm_record as place
from antswarm_random import LAST_SEED
from antswarm_sim.controller.file import Controller, Number, Source, controller_of, read_controller
from antswarm_sim.errors import BadInput
from antswarm_sim.shapes import Shape
from antswarm_sim.truth import true_density
from antswarm_walks import WALKS

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from antswarm_sim.estimates import Columns, Scale

MAX_ROBOTS = 10_000_000
MAX_ROWS = 10_000_000  # robots x replicates
MAX_ROUNDS = 1_000_000_000
MAX_TILES = 20_000_000

Walk = Literal[WALKS]  # type: ignore[valid-type]


def about(description: str, **limits: Any) -> Meta:
    """A setting's help text and limits. Settings with one become options of `sim` and `sweep`."""
    return Meta(description=description, **limits)


class FloorPaint(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Where the floor is dark: a random share of its square tiles, and shapes written like obstacles."""

    dark: Annotated[float, Meta(ge=0, le=1)] = 0.0
    tile: Annotated[float, Meta(ge=0.001, le=1e9)] | None = None  # its side
    shapes: Annotated[tuple[Shape, ...], Meta(max_length=100)] = ()


class World(Protocol):
    """Replicates in progress. Every array has one entry per robot, replicate after replicate."""

    round: int
    marked: NDArray[Any]

    def advance(self, rounds: int) -> None: ...

    def counts(self) -> Columns:
        """The robots' raw counters, as `estimates.estimate` takes them. Later rounds leave them alone."""

    def lights(self) -> NDArray[Any] | None:
        """Whose light a controller has switched on. None if there is no such controller."""

    def positions(self) -> NDArray[Any] | None:
        """Rows of x and y, in cells or metres. None for a world that cannot be drawn."""


class Scenario(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    robots: Annotated[int, about("Robots in all.", ge=1, le=MAX_ROBOTS)] = 200
    marked: Annotated[float, about("Fraction of robots with the property.", ge=0, le=1)] = 0.25
    seed: Annotated[int, about("The same seed gives the same counts.", ge=0, le=LAST_SEED)] = 0
    replicates: Annotated[int, about("Independent repeats.", ge=1, le=MAX_ROWS)] = 1
    share: Annotated[bool, about("Robots pool their counts.")] = False
    confidence: Annotated[float, about("Confidence of intervals and quorum decisions.", ge=0.5, lt=1)] = 0.95
    quorum: Annotated[float, about("Decide whether the density is above this.", gt=0, le=1e6)] | None = None
    quorum_fraction: (
        Annotated[float, about("Decide whether the fraction is above this.", gt=0, lt=1)] | None
    ) = None
    engine: Annotated[Literal["compiled", "firmware"], about("Numba, or one object a robot.")] = "compiled"
    controller: Annotated[str, about("Your Python file that makes the robots act.")] | None = None
    source: Source = ()  # of the controller, as it was when it was read
    param: dict[str, Number] | None = None  # the values of its parameters
    floor: FloorPaint | None = None

    unit: ClassVar[str]  # what density is counted per
    usual_tile: ClassVar[float]

    @classmethod
    def with_defaults(cls, settings: dict[str, Any]) -> dict[str, Any]:
        """The user's settings, with the defaults that follow from them filled in."""
        settings = dict(settings)
        if not isinstance(changes := settings.pop("param", None) or {}, dict):
            raise BadInput("param is a table of names and values")
        if path := settings.get("controller"):
            source = tuple(map(tuple, settings.get("source") or ()))
            controller = controller_of(source) if source else read_controller(str(path))
            return settings | {
                "controller": str(path),
                "source": controller.source,
                "param": controller.values(changes),
            }
        if changes:
            raise BadInput(
                f"{next(iter(changes)).upper()} would be a controller's parameter; give --controller FILE"
            )
        return settings

    def __post_init__(self) -> None:
        if self.robots * self.replicates > MAX_ROWS:
            raise BadInput(
                f"robots x replicates is past the limit of {MAX_ROWS:,}; run several seeds instead"
            )
        if self.quorum and self.quorum_fraction:
            raise BadInput("a robot decides one question: give quorum or quorum_fraction, not both")
        if self.floor and math.prod(self.tiles) > MAX_TILES:
            raise BadInput(f"the floor is past the limit of {MAX_TILES:,} tiles; raise floor.tile")

    @property
    def total_rounds(self) -> int:
        raise NotImplementedError

    @property
    def burn_in_rounds(self) -> int:
        return 0

    @property
    def area(self) -> float:
        """The world's size, in `unit`s."""
        raise NotImplementedError

    @property
    def code(self) -> str | None:
        """A hash of the user's own code, if the robots run any."""
        return self.program.code if self.program else None

    @property
    def program(self) -> Controller | None:
        return controller_of(self.source) if self.source else None

    @property
    def compiled(self) -> bool:
        """Whether the compiled engine runs it. Finding out compiles its controller."""
        if not self.program:
            return self.engine == "compiled"
        from antswarm_sim.controller.running import check_simulable

        check_simulable(self.program)
        if self.engine != "compiled":
            return False
        from antswarm_sim.controller.compiled import program_of

        return program_of(self.program, self.param or {}, place.DIRECTIONS in self.places) is not None

    @property
    def extent(self) -> tuple[float, float, float, float]:
        """The floor's left, bottom, width and height."""
        raise NotImplementedError

    @property
    def tiles(self) -> tuple[int, int]:
        """The floor's rows and columns."""
        tile = (self.floor and self.floor.tile) or self.usual_tile
        return math.ceil(self.extent[3] / tile - 1e-9), math.ceil(self.extent[2] / tile - 1e-9)

    @property
    def most_painted(self) -> int:
        """How many replicates' floors fit in memory together."""
        if not self.floor:
            return MAX_ROWS
        return max(1, MAX_TILES // max(math.prod(self.tiles), MAX_TILES // 16 * bool(self.floor.shapes)))

    @property
    def places(self) -> dict[int, int]:
        """What each robot is told, by its place in the record."""
        raise NotImplementedError

    @property
    def batch(self) -> int:
        """How many replicates one world should hold."""
        return 1

    @property
    def longest(self) -> int:
        """The most rounds that `lasting` accepts."""
        return MAX_ROUNDS

    def lasting(self, rounds: int) -> Scenario:
        raise NotImplementedError

    def world(self, replicates: range = range(1), threads: int = 1) -> World:
        raise NotImplementedError

    def scale(self) -> Scale:
        """What turns these robots' counts into estimates. It may not depend on how many robots there are."""
        raise NotImplementedError

    @property
    def marked_robots(self) -> int:
        return round(self.marked * self.robots)

    @property
    def true_density(self) -> float:
        return true_density(self.robots - 1, self.area)


def new_record(settings: dict[int, int]) -> list[int]:
    """A simulated robot's record: it runs for as long as it is asked to, and keeps no series."""
    endless = {place.STATE: place.RUNNING, place.PROPERTY_COUNT: 1, place.LAST_ROUND: 2**31 - 1}
    values = endless | {place.SAMPLE_EVERY: 2**31 - 1} | settings
    return [int(values.get(index, 0)) for index in range(max(place.CLAIMED, values.get(place.MEMORY_AT, 0)))]


def replicate_seed(seed: Any, replicate: Any) -> Any:
    """The seed that runs this replicate alone. An odd stride keeps every replicate's distinct."""
    return (seed + replicate * 663_608_941) & LAST_SEED


def is_marked(robot: Any, robots: int, marked_robots: int, seed: Any) -> Any:
    """True for exactly `marked_robots` of the robots. The seed decides which."""
    return (robot + seed * 1_000_003) % robots < marked_robots
