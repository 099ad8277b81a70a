"""What a trial's settings come to for one kind of robot: on a lattice, or on wheels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from msgspec import to_builtins
from msgspec.structs import replace

import antswarm_record as place
from antswarm_host.boards.budget import notices, shortest_round_ms
from antswarm_host.fleet.program import recall
from antswarm_host.trials.peer import Peer
from antswarm_host.trials.settings import MAX_ROUNDS, MAX_SECONDS, TrialSettings
from antswarm_neighbours import BEACONS_PER_ROUND
from antswarm_sim.arena.layout import make_layout
from antswarm_sim.arena.parts import DRIVING, LONGEST_TURN_MS, Driving
from antswarm_sim.arena.scenario import ArenaScenario
from antswarm_sim.errors import BadInput
from antswarm_sim.estimates import Scale
from antswarm_sim.lattice.scenario import LatticeScenario
from antswarm_sim.profiles import BUILT_IN
from antswarm_sim.settings import convert, make_scenario
from antswarm_walks import WALKS

WHEELS_ONLY = ("arena", "calibration", "burn_in", "threshold", "speed", *DRIVING)
LATTICE_ROUNDS = 1000
WHEELED_SECONDS = 600
SHORTEST_WHEELED_ROUND_MS = 20
ROUND_STEP_MS = 100
PING_MS = 60  # for the last echo to die away
BUTTON_SECONDS = 60  # in which to press every robot's button


@dataclass
class Setup:
    rounds: int
    round_ms: int
    scale: Scale
    unit: str
    settings: dict[str, Any]  # for the log
    area: float | None
    places: dict[int, int]  # for the record
    modules: set[str] = field(default_factory=set)
    calibration: dict[str, Any] | None = None


def setup_for(
    settings: TrialSettings, peers: Sequence[Peer], robots: int, scale: Scale | None = None
) -> Setup:
    """On wheels its scale is pending, unless one is given."""
    _, _, side = peers[0].hello.body.partition("lattice:")
    return _on_lattice(settings, robots, side) if side else _on_wheels(settings, peers, robots, scale)


def _rounds(settings: TrialSettings, round_ms: int, usual: int) -> int:
    if settings.duration and not 0 < round_ms <= 1000 * settings.duration:
        raise BadInput("a duration needs a round_ms above 0, and no longer than itself")
    rounds = round(1000 * settings.duration / round_ms) if settings.duration else settings.rounds or usual
    if rounds > MAX_ROUNDS or rounds * round_ms > 1000 * MAX_SECONDS:
        raise BadInput(f"the trial is past the limit of {MAX_ROUNDS:,} rounds or {MAX_SECONDS // 3600} hours")
    return rounds


def _on_lattice(settings: TrialSettings, robots: int, side: str) -> Setup:
    for name in WHEELS_ONLY:
        if getattr(settings, name) is not None:
            raise BadInput(f"{name} does not apply to robots on a lattice")
    if settings.census:
        raise BadInput("a census goes by radio, so it does not apply to robots on a lattice")
    round_ms = settings.round_ms or 0
    world = {"side": int(side), "algorithm": settings.algorithm, "walk": settings.walk or "simple"}
    shared = ("share", "quorum", "quorum_fraction", "confidence")
    scenario = convert(
        {"robots": robots, "rounds": _rounds(settings, round_ms, LATTICE_ROUNDS)}
        | {name: getattr(settings, name) for name in shared}
        | world,
        LatticeScenario,
    )
    return Setup(
        scenario.rounds,
        round_ms,
        scenario.scale(),
        scenario.unit,
        world,
        float(scenario.area),
        scenario.places,
        {"walks"} if scenario.places[place.WALK] else set(),
    )


def _on_wheels(settings: TrialSettings, peers: Sequence[Peer], robots: int, scale: Scale | None) -> Setup:
    from antswarm_sim.arena.calibration import read_calibration
    from antswarm_sim.arena.twin import NOMINAL_SPEED, trial_scale

    by_radio = peers[0].hello.body == "radio"
    if settings.algorithm == "independent":
        raise BadInput("Algorithm 1 (independent) needs robots on a lattice")
    if not by_radio and (
        settings.share
        or settings.census
        or settings.quorum_fraction
        or settings.properties
        or settings.toggle
    ):
        raise BadInput("robots that count by proximity sense no property, and have no radio to share by")
    calibration = read_calibration(Path(settings.calibration)) if settings.calibration else None
    if calibration and not all(peer.hello.virtual for peer in peers):
        calibration.check_physical()
    boards = {peer.hello.board for peer in peers}
    board = min(boards) if len(boards) == 1 else None
    if calibration and calibration.board and (others := boards - {calibration.board}):
        raise BadInput(
            f"the calibration holds for board {calibration.board}, not {min(others)}; calibrate again"
        )
    built_in = min(boards & BUILT_IN.keys(), default=None)
    flashed = None if built_in else recall(peers[0].hello.firmware)
    if by_radio and not (built_in or flashed or calibration) and settings.threshold is None:
        raise BadInput(f"{board} was flashed elsewhere, so its radio is not known here; give --threshold")
    own = flashed.simulation if flashed else {}  # of the user's own profile
    typical: Any = make_scenario(arena="100x100", robots=2, board=built_in, **own)

    def chosen(name: str, usual: Any) -> Any:
        choices = getattr(settings, name), calibration and calibration.setting(name), usual
        return next((choice for choice in choices if choice is not None), None)

    round_ms = _affordable(chosen("round_ms", None), typical.round_ms, peers, robots)
    walk = chosen("walk", "simple")
    if round_ms < SHORTEST_WHEELED_ROUND_MS:
        raise BadInput(f"a round on wheels takes at least {SHORTEST_WHEELED_ROUND_MS} ms, not {round_ms}")
    rounds = _rounds(settings, round_ms, math.ceil(1000 * WHEELED_SECONDS / round_ms))
    threshold = round(chosen("threshold", typical.threshold)) if by_radio else None
    by_button = settings.start == "button"
    burn_in = chosen("burn_in", BUTTON_SECONDS * by_button)
    lead_in = math.ceil(1000 * burn_in / round_ms)
    speed = chosen("speed", NOMINAL_SPEED)
    usual = replace(
        typical.body,
        half_turn_ms=min(typical.body.turning_ms * NOMINAL_SPEED // max(speed, 1), LONGEST_TURN_MS),
    )
    driving = {name: chosen(name, getattr(usual, name)) for name in DRIVING}
    motion = {"speed": speed} | driving | ({"simulation": own} if own else {})
    world = {"arena": settings.arena, "board": board, "walk": walk, "threshold": threshold}
    world["power"] = peers[0].hello.power
    counting = {
        "rounds": rounds,
        "round_ms": round_ms,
        "share": settings.share,
        "confidence": settings.confidence,
    }
    # Robots that are yet to be plugged in may be any of the calibrated ones.
    ids = [peer.id for peer in peers] if len(peers) == robots or not calibration else [*calibration.areas]
    told: dict[str, Any] = world | motion | counting | {"sensor": "rssi" if by_radio else "proximity"}
    return Setup(
        rounds,
        round_ms,
        scale or trial_scale(calibration, **told, ids=ids, robots=robots, later=True),
        ArenaScenario.unit,
        world | motion | {"burn_in": burn_in},
        arena_area(settings.arena),
        {
            place.WALK: WALKS.index(walk),
            place.THRESHOLD: threshold or 0,
            place.LEAD_IN: lead_in,
            place.LEAD_OUT: (lead_in * by_button + 1 + rounds // 200) * by_radio,  # clocks and starts differ
            place.SPEED: speed,
            place.BEACON_MS: round_ms // BEACONS_PER_ROUND * by_radio,
            place.PING_MS: PING_MS,
            place.LONGEST_PASS_MS: round_ms // BEACONS_PER_ROUND,
            place.NEIGHBOURS: 1 << robots.bit_length(),
            **Driving(**driving).places(),
        },
        calibration=to_builtins(calibration),
    )


def _affordable(asked_ms: int | None, usual_ms: int, peers: Sequence[Peer], robots: int) -> int:
    """A round in which every robot has the time to hear all the others."""
    hellos = [peer.hello for peer in peers]
    budget = min((hello.budget for hello in hellos if hello.budget), default=None)
    needed_ms = shortest_round_ms(robots, budget)
    if asked_ms is None:
        if needed_ms > usual_ms:
            usual_ms = ROUND_STEP_MS * math.ceil(needed_ms / ROUND_STEP_MS)
            notices.info("Rounds last %d ms, for each of %d robots to hear the rest.", usual_ms, robots)
        return usual_ms
    if asked_ms < needed_ms and not all(hello.modelled for hello in hellos):
        raise BadInput(
            f"{robots} robots would miss beacons in rounds of {asked_ms} ms, as each can take {budget} a "
            f"second; use rounds of {needed_ms} ms or more, in a calibration too"
        )
    return asked_ms


def arena_area(arena: str | None) -> float | None:
    return make_layout(arena, ()).area if arena else None
