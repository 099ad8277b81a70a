"""From a user's settings and the robots at hand to a log's trial, and to each robot's record."""

import math
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

import numpy as np

import antswarm_record as place
from antswarm_host.log.records import Trial
from antswarm_host.trials.peer import Peer
from antswarm_host.trials.properties import read_properties
from antswarm_host.trials.settings import MAX_ROUNDS, MAX_SECONDS, TrialSettings
from antswarm_random import LAST_SEED
from antswarm_sim.arena.layout import make_layout
from antswarm_sim.arena.presets import PRESETS
from antswarm_sim.arena.scenario import ArenaScenario, Walk
from antswarm_sim.errors import BadInput
from antswarm_sim.estimates import Scale
from antswarm_sim.lattice.scenario import LatticeScenario
from antswarm_sim.quorum import NO_QUORUM, Weights, density_weights, fraction_weights
from antswarm_sim.settings import convert, make_scenario

WHEELS_ONLY = ("arena", "calibration", "burn_in", "threshold", "speed", "run_ms", "half_turn_ms")
LATTICE_ROUNDS = 1000
WHEELED_SECONDS = 600
SHORTEST_WHEELED_ROUND_MS = 20
CRUISE_PERCENT = 40
BUTTON_SECONDS = 60  # in which to press every robot's button
MOST_REPORTS = 1000
MOST_UNPACED_REPORTS = 100
SHORTEST_REPORT_MS = 100
CHECKPOINT_SECONDS = 30
MOST_CHECKPOINTS = 20  # by default, to spare the flash
CURVE_RATES = (0, 0.5, 1.5, 4, 10)
SPARE_MS = 60_000
LARGEST_COUNT = 2**30 - 1
LARGEST_SHARED_COUNT = 2**24 - 1  # kept in 128ths


@dataclass
class Course:
    """What follows from the kind of robot."""

    rounds: int
    round_ms: int
    scale: Scale
    unit: str
    settings: dict[str, Any]  # for the log
    area: float | None = None
    places: dict[int, int] = field(default_factory=dict)  # for the record
    modules: set[str] = field(default_factory=set)


class Design:
    def __init__(self, settings: TrialSettings, peers: Sequence[Peer]) -> None:
        self.settings = settings
        self.robots = settings.robots or len(peers)
        self.seed = secrets.randbelow(LAST_SEED + 1) if settings.seed is None else settings.seed
        self.token = 1 + secrets.randbelow(LAST_SEED)
        self.body = peers[0].hello.body
        self.properties = read_properties(settings)
        self.lots = [one.numbers(self.robots, self.seed) for one in self.properties]
        if self.body.startswith("lattice:"):
            self.course = _on_lattice(settings, self.robots, int(self.body.removeprefix("lattice:")))
        else:
            self.course = _on_wheels(settings, peers)
        self._check_size()
        self.weights = self._weights()
        self.curve = curve(self.course.scale, self.course.rounds)
        wanted = {"share": settings.share, "quorum": any(self.weights), "button": settings.toggle}
        self.modules = self.course.modules | {name for name, needed in wanted.items() if needed}

    def _check_size(self) -> None:
        course = self.course
        if course.rounds > MAX_ROUNDS or self.walking_ms > 1000 * MAX_SECONDS:
            raise BadInput(
                f"the trial is past the limit of {MAX_ROUNDS:,} rounds or {MAX_SECONDS // 3600} hours"
            )
        largest = LARGEST_SHARED_COUNT if self.settings.share else LARGEST_COUNT // 3  # beacons heard
        if course.rounds * self.robots > largest:
            raise BadInput(f"rounds x robots is past {largest:,}, where a robot's counters could overflow")

    def _weights(self) -> Weights:
        settings, course = self.settings, self.course
        if settings.quorum:
            return density_weights(settings.quorum, course.scale, course.rounds)
        if settings.quorum_fraction:
            return fraction_weights(settings.quorum_fraction, course.scale, course.rounds)
        return NO_QUORUM

    @property
    def walking_ms(self) -> int:
        extra = sum(self.course.places.get(lead, 0) for lead in (place.LEAD_IN, place.LEAD_OUT))
        return (self.course.rounds + extra) * self.course.round_ms

    def unfit(self, peer: Peer) -> str | None:
        """Why this robot cannot take part."""
        if peer.hello.body != self.body:
            return f"counts by {peer.hello.body} and the others by {self.body}, which one trial cannot mix"
        if missing := sorted(self.modules - set(peer.hello.modules)):
            return f"lacks the firmware module {' and '.join(missing)}; flash it with --with {missing[0]}"
        return None

    def trial(self, command: str | None) -> Trial:
        settings, course, first = self.settings, self.course, self.properties[0]
        asked = {
            name: getattr(settings, name) for name in ("quorum", "quorum_fraction", "toggle", "countdown")
        }
        return Trial(
            key=key_of(self.token),
            seed=self.seed,
            rounds=course.rounds,
            round_ms=course.round_ms or None,
            settings={
                **course.settings,
                **{name: value for name, value in asked.items() if value is not None},
                "robots": self.robots,
                "marked": len(first.carriers) / self.robots or first.fraction,
                "rounds": course.rounds,
                "round_ms": course.round_ms,
                "share": settings.share,
                "started_by": "countdown" if settings.countdown is not None else settings.start,
            },
            properties=tuple(one.name for one in self.properties),
            scale=course.scale,
            unit=course.unit,
            arena=settings.arena,
            area=course.area,
            true_robots=self.robots,
            true_marked=None if self.body == "proximity" else len(first.carriers or self.lots[0]),
            command=command and (command if settings.seed is not None else f"{command} --seed {self.seed}"),
        )

    def record(self, peer: Peer, number: int) -> list[int]:
        """One robot's settings: its record up to STATE."""
        settings, course, scale = self.settings, self.course, self.course.scale
        names = [one.name for one in self.properties]
        carried = [
            number in lot or one.names(peer) for one, lot in zip(self.properties, self.lots, strict=True)
        ]
        values = {
            **course.places,
            **self._schedule(),
            **dict(enumerate(self.weights, place.WEIGHTS)),
            **dict(enumerate(self.curve if "hooks" in peer.hello.modules else (), place.CURVE)),
            place.FORMAT: place.RECORD_FORMAT,
            place.SEED: self.seed,
            place.NUMBER: number,
            place.ROBOTS: self.robots,
            place.LAST_ROUND: course.rounds,
            place.ROUND_MS: course.round_ms,
            place.LANES: len(names),
            place.SHARE: settings.share,
            place.BUTTON: names.index(settings.toggle.lower()) + 1 if settings.toggle else 0,
            place.QUANTILE: _millionths(scale.z),
            place.SHARE_GAIN: _millionths(scale.share_gain),
            place.SHARE_FLOOR: _millionths(scale.share_floor),
            place.BLIND: self.body == "proximity",
            place.BUTTON_START: settings.armed_only,
            place.PROPERTIES: sum(on << lane for lane, on in enumerate(carried)),
            place.TRIAL: self.token,
        }
        return [int(values.get(index, 0)) for index in range(place.STATE)]

    def _schedule(self) -> dict[int, int]:
        rounds, round_ms = self.course.rounds, self.course.round_ms
        first = place.SHARED_ROUNDS if self.settings.share else place.ENCOUNTERS
        width = place.MARKED + 1 + self.settings.share - first
        samples = (place.RECORD_LENGTH - place.SERIES) // width
        if round_ms:
            report_every = math.ceil(max(rounds / MOST_REPORTS, SHORTEST_REPORT_MS / round_ms))
        else:
            report_every = math.ceil(rounds / MOST_UNPACED_REPORTS)
        seconds = self.settings.checkpoint or max(
            CHECKPOINT_SECONDS, self.walking_ms / 1000 / MOST_CHECKPOINTS
        )
        # Robots in lockstep go at the pace of the slowest.
        slowest_ms = max(self.walking_ms, 1000 * rounds * self.body.startswith("lattice"))
        return {
            place.REPORT_EVERY: report_every,
            place.SAMPLE_EVERY: math.ceil(rounds / samples / report_every) * report_every,
            place.SAMPLE_FROM: first,
            place.SAMPLE_WIDTH: width,
            place.SAVE_EVERY: max(1, int(1000 * seconds / (round_ms or 10))),
            place.LIMIT_MS: min(2 * slowest_ms + SPARE_MS, LARGEST_COUNT),
        }


def key_of(token: int) -> str:
    """A trial's key in every log, from the number that its robots know it by."""
    return f"{token:08x}"


def curve(scale: Scale, rounds: int) -> list[int]:
    """A scale as the few points that a robot interpolates between. What is not known is 0."""
    rates = (
        np.linspace(-math.expm1(-scale.background), 0.85, place.KNOTS)
        if scale.saturating
        else np.array(CURVE_RATES)
    )
    knots = np.broadcast_arrays(rates, scale.factor(rounds, rates), scale.density(rates))
    return (
        np.nan_to_num(1000 * np.column_stack(knots))
        .clip(0, LARGEST_COUNT)
        .round()
        .astype(int)
        .ravel()
        .tolist()
    )


def _millionths(value: float) -> int:
    return min(round(value * place.MILLION), LARGEST_COUNT)


def _rounds(settings: TrialSettings, round_ms: int, usual: int) -> int:
    if settings.duration and not 0 < round_ms <= 1000 * settings.duration:
        raise BadInput("a duration needs a round_ms above 0, and no longer than itself")
    return round(1000 * settings.duration / round_ms) if settings.duration else settings.rounds or usual


def _on_lattice(settings: TrialSettings, robots: int, side: int) -> Course:
    for name in WHEELS_ONLY:
        if getattr(settings, name) is not None:
            raise BadInput(f"{name} does not apply to robots on a lattice")
    round_ms = settings.round_ms or 0
    world = {"side": side, "algorithm": settings.algorithm, "walk": settings.walk or "simple"}
    shared = ("share", "quorum", "quorum_fraction", "confidence")
    scenario = convert(
        {"robots": robots, "rounds": _rounds(settings, round_ms, LATTICE_ROUNDS)}
        | {name: getattr(settings, name) for name in shared}
        | world,
        LatticeScenario,
    )
    return Course(
        scenario.rounds,
        round_ms,
        scenario.scale(),
        scenario.unit,
        world,
        float(scenario.area),
        {place.WALK: scenario.walk_code},
        {"walks"} if scenario.walk_code else set(),
    )


def _on_wheels(settings: TrialSettings, peers: Sequence[Peer]) -> Course:
    from antswarm_sim.arena.calibration import read_calibration
    from antswarm_sim.arena.twin import trial_scale

    by_radio = peers[0].hello.body == "radio"
    if settings.algorithm == "independent":
        raise BadInput("Algorithm 1 (independent) needs robots on a lattice")
    if not by_radio and (
        settings.share or settings.quorum_fraction or settings.properties or settings.toggle
    ):
        raise BadInput("robots that count by proximity sense no property, and have no radio to share by")
    calibration = read_calibration(Path(settings.calibration)) if settings.calibration else None
    boards = {peer.hello.board for peer in peers}
    board = min(boards) if len(boards) == 1 else None
    typical: Any = make_scenario(arena="100x100", robots=2, board=min(boards & PRESETS.keys(), default=None))

    def chosen(name: str, usual: Any) -> Any:
        choices = getattr(settings, name), getattr(calibration, name, None), usual
        return next(choice for choice in choices if choice is not None)

    round_ms, walk = chosen("round_ms", typical.round_ms), chosen("walk", "simple")
    if round_ms < SHORTEST_WHEELED_ROUND_MS:
        raise BadInput(f"a round on wheels takes at least {SHORTEST_WHEELED_ROUND_MS} ms, not {round_ms}")
    rounds = _rounds(settings, round_ms, math.ceil(1000 * WHEELED_SECONDS / round_ms))
    threshold = round(chosen("threshold", typical.threshold)) if by_radio else None
    by_button = settings.start == "button"
    burn_in = chosen("burn_in", BUTTON_SECONDS * by_button)
    lead_in = math.ceil(1000 * burn_in / round_ms)
    motion = {
        "speed": chosen("speed", CRUISE_PERCENT),
        "run_ms": chosen("run_ms", typical.body.run_ms),
        "half_turn_ms": chosen("half_turn_ms", typical.body.half_turn_ms),
    }
    world = {"arena": settings.arena, "board": board, "walk": walk, "threshold": threshold}
    return Course(
        rounds,
        round_ms,
        trial_scale(
            calibration,
            **world,
            **motion,
            sensor="rssi" if by_radio else "proximity",
            rounds=rounds,
            round_ms=round_ms,
            share=settings.share,
            confidence=settings.confidence,
        ),
        ArenaScenario.unit,
        world | motion | {"burn_in": burn_in},
        arena_area(settings.arena),
        {
            place.WALK: get_args(Walk).index(walk),
            place.THRESHOLD: threshold or 0,
            place.LEAD_IN: lead_in,
            place.LEAD_OUT: (lead_in * by_button + 1 + rounds // 200) * by_radio,  # clocks and starts differ
            place.SPEED: motion["speed"],
            place.RUN_MS: motion["run_ms"],
            place.HALF_TURN_MS: motion["half_turn_ms"],
        },
    )


def arena_area(arena: str | None) -> float | None:
    return make_layout(arena, ()).area if arena else None
