"""What a user asks of a trial. None means "what suits these robots"."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, to_builtins

from antswarm_random import LAST_SEED
from antswarm_sim.errors import BadInput
from antswarm_sim.settings import convert

MAX_ROBOTS = 4096
MAX_ROUNDS = 10_000_000
MAX_SECONDS = 2 * 86_400
LONGEST_MOVE_MS = 16_000  # a robot draws a turn from at most 2**14 choices
PATIENCE_SECONDS = 20.0

Seconds = Annotated[float, Meta(ge=0, le=MAX_SECONDS)]
Milliseconds = Annotated[int, Meta(ge=1, le=LONGEST_MOVE_MS)]


class TrialSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    rounds: Annotated[int, Meta(ge=1, le=MAX_ROUNDS)] | None = None
    round_ms: Annotated[int, Meta(ge=0, le=60_000)] | None = None
    duration: Annotated[float, Meta(gt=0, le=MAX_SECONDS)] | None = None
    marked: Annotated[float, Meta(ge=0, le=1)] = 0.25
    seed: Annotated[int, Meta(ge=0, le=LAST_SEED)] | None = None
    robots: Annotated[int, Meta(ge=1, le=MAX_ROBOTS)] | None = None  # how many to wait for
    mixed: bool = False  # whether the robots may run different code of the user's
    properties: tuple[str, ...] = ()  # NAME, NAME=FRACTION or NAME=ROBOT,ROBOT
    toggle: str | None = None  # the property that a robot's button switches
    algorithm: Literal["encounter", "independent"] = "encounter"
    walk: Literal["simple", "lazy", "persistent", "levy"] | None = None
    share: bool = False
    quorum: Annotated[float, Meta(gt=0, le=1e6)] | None = None
    quorum_fraction: Annotated[float, Meta(gt=0, lt=1)] | None = None
    confidence: Annotated[float, Meta(ge=0.5, lt=1)] = 0.95
    start: Literal["now", "button"] = "now"
    countdown: Seconds | None = None
    checkpoint: Annotated[float, Meta(gt=0, le=MAX_SECONDS)] | None = None  # seconds between saves
    patience: Seconds = PATIENCE_SECONDS  # with a silent robot
    # Only for robots on wheels
    arena: str | None = None
    calibration: str | None = None
    burn_in: Seconds | None = None
    threshold: Annotated[int, Meta(ge=-128, le=0)] | None = None
    speed: Annotated[int, Meta(ge=0, le=100)] | None = None
    run_ms: Milliseconds | None = None
    half_turn_ms: Milliseconds | None = None

    def __post_init__(self) -> None:
        for one, other in (("rounds", "duration"), ("quorum", "quorum_fraction")):
            if getattr(self, one) and getattr(self, other):
                raise BadInput(f"give {one} or {other}, not both")
        if self.start == "button" and self.countdown is not None:
            raise BadInput("robots start by their button or by a countdown, not both")

    @property
    def armed_only(self) -> bool:
        """Whether the host's part ends once the robots are armed."""
        return self.start == "button" or self.countdown is not None


def checked(settings: TrialSettings | None, changes: dict[str, Any]) -> TrialSettings:
    given = {name: value for name, value in changes.items() if value is not None}
    return convert(to_builtins(settings or TrialSettings()) | given, TrialSettings)
