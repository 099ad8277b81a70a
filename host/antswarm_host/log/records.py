"""What goes into a log. Field names are column names, and None means "not known"."""

from datetime import UTC, datetime
from typing import Any, NamedTuple

from msgspec import Struct, field

from antswarm_sim.estimates import Scale

REAL = "real"
VIRTUAL = "virtual"  # real firmware on a serial port, but on modelled hardware in a simulated world
SIMULATED = "simulated"
KINDS = (REAL, VIRTUAL, SIMULATED)  # from the most to the least like the field
WHOLE_TRIAL = ""  # in place of a robot's id


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


class Trial(Struct, frozen=True, kw_only=True):
    trial: int = 0  # its number in this log, which the log assigns
    key: str  # the same in every log that holds this trial
    kind: str = REAL
    started: str = field(default_factory=now)
    revised: dict[str, str] = {}  # when each field that was changed later last changed
    seed: int
    rounds: int  # planned
    round_ms: int | None = None
    settings: dict[str, Any] = {}  # without the seed, so that replicates have equal settings
    properties: tuple[str, ...] = ("marked",)  # the first is counted in `marked_encounters`
    scale: Scale
    unit: str = "square metre"  # of the area, and what density is counted per
    arena: str | None = None
    area: float | None = None
    true_robots: int | None = None
    true_marked: int | None = None
    mean_density: float | None = None  # the truth, if robots joined or failed on the way
    firmware: str | None = None  # a simulation's; real robots each have their own
    version: str = ""  # of antswarm, which the log fills in
    command: str | None = None

    @property
    def true_density(self) -> float | None:
        """Of the others, as each robot sees it."""
        if self.mean_density is not None:
            return self.mean_density
        return (self.true_robots - 1) / self.area if self.true_robots and self.area else None

    @property
    def true_fraction(self) -> float | None:
        if self.true_marked is None or not self.true_robots:
            return None
        return self.true_marked / self.true_robots


class Robot(NamedTuple):
    """A robot that a trial expects. It counts as missing until its `Final` arrives."""

    trial: int
    id: str
    robot: int  # its number in the trial, which seeds its generator
    name: str | None = None
    marked: bool | None = None
    board: str | None = None
    firmware: str | None = None


class Sample(NamedTuple):
    """A robot's running totals after some rounds."""

    trial: int
    id: str
    rounds: int
    encounters: int
    marked_encounters: int | None = None
    shared_rounds: float | None = None
    shared_encounters: float | None = None
    shared_marked_encounters: float | None = None
    decision: int | None = None  # of a quorum: 1 above, -1 below, 0 undecided


class Final(NamedTuple):
    trial: int
    id: str
    rounds: int
    encounters: int
    marked_encounters: int | None = None
    shared_rounds: float | None = None
    shared_encounters: float | None = None
    shared_marked_encounters: float | None = None
    decision: int | None = None
    decision_round: int | None = None
    outcome: str = "done"  # or why it ended early: stopped, rebooted, failed, timed out
    route: str | None = None  # tethered, docked or radio
    marked: bool | None = None  # if the robot changed it while running
    readings: int | None = None
    reading_sum: int | None = None
    reading_squares: int | None = None
    packets_heard: int | None = None
    packets_lost: int | None = None
    packets_rejected: int | None = None
    overflows: int | None = None
    lines_lost: int | None = None


class PropertyCount(NamedTuple):
    """Goes with the `Sample` or `Final` of the same rounds, for each property after the first."""

    trial: int
    id: str
    rounds: int
    property: str
    encounters: int
    shared_encounters: float | None = None
    carried: bool | None = None


class Event(NamedTuple):
    """An interruption, such as `rebooted`, `unplugged` or `failed`."""

    trial: int
    id: str
    rounds: int
    kind: str
    detail: str = ""


class Note(NamedTuple):
    trial: int
    written: str
    text: str


class Exclusion(NamedTuple):
    trial: int
    id: str
    written: str
    excluded: bool
    reason: str


Record = Robot | Sample | Final | PropertyCount | Event | Note | Exclusion
