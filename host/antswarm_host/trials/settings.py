"""What a user asks of a trial. None means "what suits these robots"."""

import re
from collections.abc import Mapping
from pathlib import PurePath
from typing import Annotated, Any, Literal

from msgspec import defstruct, structs, to_builtins

from antswarm_random import LAST_SEED
from antswarm_sim.arena.parts import Driving
from antswarm_sim.errors import BadInput
from antswarm_sim.scenario import Walk, about
from antswarm_sim.validation import as_number, convert

MAX_ROBOTS = 4096
MAX_ROUNDS = 10_000_000
MAX_SECONDS = 2 * 86_400
LONGEST_TAG = 200
SECONDS: dict[str, Any] = {"ge": 0, "le": MAX_SECONDS}
SOME_SECONDS: dict[str, Any] = {"gt": 0, "le": MAX_SECONDS}

_OptionalDriving: Any = defstruct(
    "Driving",
    [(one.name, one.type | None, None) for one in structs.fields(Driving)],
    frozen=True,
    kw_only=True,
)


class TrialSettings(_OptionalDriving, frozen=True, kw_only=True, forbid_unknown_fields=True):  # type: ignore[call-arg]
    """Each setting with a description is an option of `trial run`."""

    rounds: (
        Annotated[int, about("Default: ten minutes' worth, or 1000 on a lattice.", ge=1, le=MAX_ROUNDS)]
        | None
    ) = None
    round_ms: Annotated[int, about("Default 1000, or 0 (flat out) on a lattice.", ge=0, le=60_000)] | None = (
        None
    )
    duration: Annotated[float, about("Seconds, instead of --rounds.", **SOME_SECONDS)] | None = None
    marked: Annotated[float, about("Fraction of robots with the property.", ge=0, le=1)] = 0.25
    seed: Annotated[int, about("Default: a fresh one, which is logged.", ge=0, le=LAST_SEED)] | None = None
    robots: (
        Annotated[int, about("Wait for so many; they may be armed in turn.", ge=1, le=MAX_ROBOTS)] | None
    ) = None
    only: Annotated[str, about("Only these robots, such as r01-r10,r15.")] | None = None
    tag: dict[str, Any] | None = None  # labels that set a condition apart
    mixed: Annotated[bool, about("Allow robots that run different controllers.")] = False
    controller: (
        Annotated[str, about("The file to run. A gateway sends it to robots that lack it.")] | None
    ) = None
    param: dict[str, Any] | None = None  # changes to its parameters
    properties: tuple[str, ...] = ()  # NAME, NAME=FRACTION or NAME=ROBOT,ROBOT
    toggle: Annotated[str, about("The property that a robot's button switches.")] | None = None
    algorithm: Annotated[Literal["encounter", "independent"], about("The paper's 2 or 1.")] = "encounter"
    walk: Annotated[Walk, about("How robots move.")] | None = None
    share: Annotated[bool, about("Robots pool their counts.")] = False
    census: Annotated[bool, about("Every robot counts the swarm by radio.")] = False
    quorum: Annotated[float, about("Decide whether the density is above this.", gt=0, le=1e6)] | None = None
    quorum_fraction: Annotated[float, about("The same for the fraction.", gt=0, lt=1)] | None = None
    confidence: Annotated[float, about("Of intervals and decisions.", ge=0.5, lt=1)] = 0.95
    start: Annotated[Literal["now", "button"], about("With button, only arm the robots.")] = "now"
    countdown: Annotated[float, about("Only arm them, to start after so many seconds.", **SECONDS)] | None = (
        None
    )
    checkpoint: Annotated[float, about("Seconds between saves (default 30+).", **SOME_SECONDS)] | None = None
    patience: Annotated[float, about("Seconds to wait for a silent robot.", **SECONDS)] = 20.0
    # Only for robots on wheels, as are the fields of `Driving`
    arena: Annotated[str, about("WIDTHxHEIGHT in metres; stored, and gives the truth.")] | None = None
    calibration: Annotated[str, about("A file that turns encounter rates into densities.")] | None = None
    burn_in: (
        Annotated[float, about("Seconds before counting (0; 30 in a study; 60 by button).", **SECONDS)] | None
    ) = None
    threshold: Annotated[int, about("The weakest beacon that counts, in dBm.", ge=-128, le=0)] | None = None
    speed: Annotated[int, about("Percent of the motors' full speed (default 40).", ge=0, le=100)] | None = (
        None
    )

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
    given = {
        name: str(value) if isinstance(value, PurePath) else as_number(value)
        for name, value in changes.items()
        if value is not None
    }
    if isinstance(given.get("only"), list | tuple | set):
        given["only"] = ",".join(map(str, given["only"]))
    asked = convert(to_builtins(settings or TrialSettings()) | given, TrialSettings)
    return structs.replace(asked, tag=checked_tags(asked.tag)) if asked.tag else asked


def checked_tags(tags: Mapping[str, Any]) -> dict[str, str]:
    """Names are in lower case, and values are text."""
    plain = {name.strip().lower().replace("-", "_"): str(value).strip() for name, value in tags.items()}
    if len(plain) < len(tags):
        raise BadInput("a tag is given twice, in two spellings")
    for name, value in plain.items():
        if not re.fullmatch("[a-z][a-z0-9_]{0,31}", name):
            raise BadInput(f"a tag's name is a letter, then letters, digits or _, not {name!r}")
        if len(value) > LONGEST_TAG or not value.isprintable():
            raise BadInput(f"tag {name}: a value is at most {LONGEST_TAG} printable characters")
    return plain
