"""Users' own controllers: a Python file whose `control(robot)` gives the two wheel speeds at every step."""

import math
import runpy
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from numbers import Real
from pathlib import Path
from typing import Any

from antswarm_density import density, fraction
from antswarm_random import draw
from antswarm_sim.arena.mind import Mind
from antswarm_sim.arena.world import ArenaWorld
from antswarm_sim.errors import BadInput


class Robot:
    """What one robot knows. The firmware goes on sending and counting, whoever drives."""

    def __init__(self, world: ArenaWorld, number: int, mind: Mind) -> None:
        self._world = world
        self.number = number
        self.mind = mind
        self.milliseconds = 0  # on its own clock
        self.memory: dict[str, Any] = {}  # the controller's own

    @property
    def wheels(self) -> tuple[int, int]:
        """What the firmware's walk would do now."""
        return self.mind.motion.left[0], self.mind.motion.right[0]

    @property
    def sonar(self) -> float | None:
        """The gap ahead in metres, if it is one that the firmware would turn away from."""
        return self._world.sonar(self.number)

    @property
    def marked(self) -> bool:
        return bool(self._world.marked[self.number])

    @marked.setter
    def marked(self, marked: bool) -> None:
        self._world.marked[self.number] = marked

    @property
    def neighbours(self) -> int:
        """Counted so far in this round."""
        return self.mind.round.others[0]

    @property
    def rounds(self) -> int:
        return self.mind.counts.rounds[0]

    @property
    def encounter_rate(self) -> float | None:
        return density(self.mind.counts.encounters[0], self.rounds) if self.rounds else None

    @property
    def fraction(self) -> float | None:
        counts = self.mind.counts
        seen = counts.encounters[0] and self._world.scenario.sensor != "proximity"
        return fraction(counts.marked_encounters[0], counts.encounters[0]) if seen else None

    @property
    def decision(self) -> int:
        """Of a quorum: 1 above, -1 below, 0 undecided."""
        return self.mind.quorum.decision[0] if self.mind.quorum else 0

    def random(self) -> float:
        """From 0 up to 1, by the robot's own seeded generator."""
        return draw(self.mind.generator, 0) / 65536


def load_controller(path: str) -> Callable[[Robot], tuple[float, float]]:
    if not (path.endswith(".py") and Path(path).is_file()):
        raise BadInput(f"the controller {path} is not a Python file")
    with _blamed_on(path):
        control = runpy.run_path(path).get("control")
    if not callable(control):
        raise BadInput(f"the controller {path} defines no function control(robot)")

    def wheels(robot: Robot) -> tuple[float, float]:
        with _blamed_on(path):
            speeds = control(robot)
        match speeds:
            case (Real() as left, Real() as right) if math.isfinite(float(left) + float(right)):
                return float(left), float(right)
        raise BadInput(f"control() in {path} gave {speeds!r}, not two wheel speeds from -1 to 1")

    return wheels


@contextmanager
def _blamed_on(path: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == path
        ]
        where = f"{path}, line {lines[-1]}" if lines else path
        raise BadInput(f"{where}: {type(error).__name__}: {error}") from error
