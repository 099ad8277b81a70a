"""A real trial's simulated twin, and the scale that it gives that trial."""

from typing import Any

from msgspec import to_builtins
from msgspec.structs import replace

from antswarm_sim.arena.calibration import ROBOT_SETTINGS, Calibration
from antswarm_sim.arena.presets import PRESETS
from antswarm_sim.arena.scenario import ArenaScenario
from antswarm_sim.errors import BadInput
from antswarm_sim.estimates import Scale
from antswarm_sim.settings import convert

USUAL_ARENA = "5x5"  # for the intervals of a trial that names none


def make_twin(
    calibration: Calibration | None, threshold: int | None = None, **settings: Any
) -> ArenaScenario:
    """Simulated robots like a trial's: the calibrated ones, or else the board's nominal ones.

    `settings` are a scenario's; None is "not known". They must be those that the calibration was made with.
    """
    settings = {name: value for name, value in settings.items() if value is not None}
    if settings.get("board") not in PRESETS:  # a user's own board
        settings = {"sensor": "rssi", **settings, "board": None}
    if calibration is None:
        return convert(ArenaScenario.with_defaults(settings), ArenaScenario)
    for name, value in {**settings, "threshold": threshold}.items():
        then = getattr(calibration, name) if name in ("board", "round_ms", "walk", "threshold") else None
        if None not in (then, value) and then != value:
            raise BadInput(f"the calibration holds for {name} {then}, not {value}; calibrate again for that")
    plain = to_builtins(calibration)
    robots = {name: plain[name] for name in ROBOT_SETTINGS}
    return convert({**settings, **robots, "calibration": plain}, ArenaScenario)


def trial_scale(
    calibration: Calibration | None, *, arena: str | None, rounds: int = 600, **settings: Any
) -> Scale:
    """For `make_twin`'s settings. Without a calibration it gives rates and fractions, never a density."""
    if arena is None and calibration:  # the one it was made in
        settings |= {"arena": calibration.arena, "obstacles": calibration.obstacles}
    twin = make_twin(calibration, **{"arena": arena or USUAL_ARENA, **settings, "robots": 1})
    scale = twin.lasting(rounds).scale()
    return scale if calibration else replace(scale, sensing_area=None)
