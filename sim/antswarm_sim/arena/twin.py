"""A real trial's simulated twin, and the scale that it gives that trial."""

import math
from collections.abc import Sequence
from typing import Any

from msgspec import json, to_builtins
from msgspec.structs import replace

from antswarm_sim.arena.areas import with_areas
from antswarm_sim.arena.calibration import ROBOT_SETTINGS, TRIAL_SETTINGS, Calibration
from antswarm_sim.arena.layout import make_layout
from antswarm_sim.arena.parts import DRIVING
from antswarm_sim.arena.scenario import ArenaScenario
from antswarm_sim.arena.settings import longest_step_ms
from antswarm_sim.errors import BadInput
from antswarm_sim.estimates import Scale
from antswarm_sim.profiles import BUILT_IN
from antswarm_sim.replicates import run_replicates
from antswarm_sim.validation import convert

USUAL_ARENA = "5x5"  # for the intervals of a trial that names none
OPEN_FLOOR = "1000x1000"
NOMINAL_SPEED = 40  # percent of the motors' full speed, at which the profiles hold
TOLD = tuple(
    dict.fromkeys((*TRIAL_SETTINGS, *DRIVING, "simulation"))
)  # what a real trial says beside a scenario
CALIBRATED = ("board", "sensor", "round_ms", "walk", *TOLD)
SCALE_SETTINGS = (*ROBOT_SETTINGS, "arena", "obstacles", "duration", "share", "confidence", "calibration")
SHORTEST_TURN_MS = 40
FIT_PASSES = 6
FIT_ROBOT_ROUNDS = 60_000
FIT_TOLERANCE = 0.03  # a judgement; a calibration corrects what is left


class PendingScale(Scale, frozen=True, kw_only=True):
    """Stands in for a trial's scale until its pilot runs are done. It gives no density and no interval."""

    pilot: str  # JSON of all that `measured` needs: the twin's settings, the robots' ids and their number


def make_twin(calibration: Calibration | None, **settings: Any) -> ArenaScenario:
    """Simulated robots like a trial's: the calibrated ones, or else the board's nominal ones.

    `settings` are a scenario's, and what a real trial was `TOLD`. None stands for "not known".
    """
    settings = {name: value for name, value in settings.items() if value is not None}
    if calibration:
        _check_alike(calibration, settings)
    told = {name: settings.pop(name, None) for name in TOLD}
    if calibration:
        plain = to_builtins(calibration)
        return convert(
            settings | {name: plain[name] for name in ROBOT_SETTINGS} | {"calibration": plain}, ArenaScenario
        )
    if settings.get("board") not in BUILT_IN:  # the trial has the values of a user's own profile
        settings = (told["simulation"] or {}) | settings | {"board": None}
    settings = ArenaScenario.with_defaults(settings)
    nominal = convert(
        settings | {"arena": OPEN_FLOOR, "obstacles": (), "robots": 1, "schedule": ()}, ArenaScenario
    )
    body, radio = nominal.body, nominal.radio
    if told["speed"] is not None:
        body = replace(body, speed=body.speed * told["speed"] / NOMINAL_SPEED)
    body = replace(body, **{name: told[name] for name in DRIVING if told[name] is not None})
    if body.turning_ms < 2 * nominal.step_ms:  # a turn needs steps of its own
        body = replace(body, half_turn_ms=max(body.turning_ms, SHORTEST_TURN_MS))
        settings["step_ms"] = longest_step_ms(nominal.round_ms, body.turning_ms // 2)
    settings["body"] = to_builtins(body)
    if told["threshold"] is not None:
        quietest = told["threshold"] - 0.5  # radios report whole decibels
        reach = 10 ** ((radio.at_one_metre - quietest) / (10 * radio.exponent))
        settings["range"] = max(3 * body.radius, min(reach, make_layout(settings["arena"]).diameter / 2))
    return convert(settings, ArenaScenario)


def _check_alike(calibration: Calibration, settings: dict[str, Any]) -> None:
    for name in CALIBRATED:
        then, now = calibration.setting(name), settings.get(name)
        if None not in (then, now) and then != now:
            raise BadInput(f"the calibration holds for {name} {then}, not {now}; calibrate again for that")


def trial_scale(
    calibration: Calibration | None,
    *,
    arena: Any,
    rounds: int = 600,
    ids: Sequence[str] = (),
    robots: int = 1,
    later: bool = False,
    **settings: Any,
) -> Scale:
    """For `make_twin`'s settings. Without a calibration it gives rates and fractions, never a density.

    `ids` are those known of the trial's `robots`, which may have sensing areas of their own.
    With `later`, this only checks the settings, and gives a `PendingScale` at once.
    """
    if calibration and arena in (None, calibration.arena):
        arena, settings["obstacles"] = calibration.arena, calibration.obstacles
    twin = make_twin(calibration, **settings | {"arena": arena or USUAL_ARENA, "robots": 1})
    twin = twin.lasting(rounds)
    pending = PendingScale(
        confidence=twin.confidence,
        saturating=twin.sensor == "proximity",
        sensing_area=0.0 if calibration else None,  # calibrated, but with every density missing
        area_error=calibration.area_error if calibration else 0.0,
        pilot=json.encode([{name: getattr(twin, name) for name in SCALE_SETTINGS}, ids, robots]).decode(),
    )
    return _with_own_areas(pending, calibration, ids, robots) if later else measured(pending)


def measured(pending: PendingScale) -> Scale:
    """Do the pilot runs. A log may come from anybody, so no setting that names a file is taken from it."""
    settings, ids, robots = json.decode(pending.pilot, type=tuple[dict[str, Any], list[str], int])
    twin = convert({name: settings.get(name) for name in SCALE_SETTINGS} | {"robots": 1}, ArenaScenario)
    if not isinstance(twin.calibration, Calibration):
        return replace(twin.scale(), sensing_area=None)
    return _with_own_areas(twin.scale(), twin.calibration, ids, robots)


def _with_own_areas(scale: Scale, calibration: Calibration | None, ids: Sequence[str], robots: int) -> Scale:
    if calibration and calibration.fleet_seed is None:
        return with_areas(scale, calibration, ids, robots)
    return scale


def fit_range(twin: ArenaScenario, rate: float) -> ArenaScenario:
    """The twin, with the range at which its robots count about `rate` a round."""
    touching, binary = 2 * twin.body.radius, twin.sensor == "proximity"
    for _ in range(FIT_PASSES):
        rounds = max(20, min(200, FIT_ROBOT_ROUNDS // twin.robots))
        replicates = math.ceil(FIT_ROBOT_ROUNDS / (rounds * twin.robots))
        result = run_replicates(replace(twin.lasting(rounds), replicates=replicates))
        counted = max(1, result["encounters"].sum()) / (result["rounds"].sum() + 1)
        shortfall = math.log1p(-rate) / math.log1p(-min(counted, 0.999)) if binary else rate / counted
        if abs(shortfall - 1) < FIT_TOLERANCE:
            break
        reach = math.sqrt(touching**2 + shortfall * (twin.range**2 - touching**2))
        twin = replace(twin, range=max(1.01 * touching, min(reach, 0.9 * twin.layout.diameter)))
    return twin
