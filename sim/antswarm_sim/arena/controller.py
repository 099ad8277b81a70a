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
from antswarm_sim.arena.world import ArenaWorld
from antswarm_sim.errors import BadInput
from antswarm_trial import Trial


class Robot:
    """What one robot knows. The firmware goes on sending and counting, whoever drives."""

    def __init__(self, world: ArenaWorld, number: int, trial: Trial) -> None:
        self._world = world
        self.number = number
        self._trial = trial
        self.wheels = 0, 0  # what the firmware's walk would do now
        self.milliseconds = 0  # on its own clock
        self.memory: dict[str, Any] = {}  # the controller's own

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
        return self._trial.others

    @property
    def rounds(self) -> int:
        return self._trial.counts.rounds[0]

    @property
    def encounter_rate(self) -> float | None:
        return density(self._trial.counts.encounters[0], self.rounds) if self.rounds else None

    @property
    def fraction(self) -> float | None:
        counts = self._trial.counts
        seen = counts.encounters[0] and self._world.scenario.sensor != "proximity"
        return fraction(counts.marked_encounters[0], counts.encounters[0]) if seen else None

    @property
    def decision(self) -> int:
        """Of a quorum: 1 above, -1 below, 0 undecided."""
        return self._trial.quorum.decision[0] if self._trial.quorum else 0

    def random(self) -> float:
        """From 0 up to 1, by the robot's own seeded generator."""
        return draw(self._trial.generator, 0) / 65536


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
