"""A study: replicates of every combination of some settings, in a seeded order, on one fleet.

A trial's seed follows from its settings and replicate. So the log shows which are done, and nothing else has
to be kept in order to resume.
"""

import hashlib
import logging
import random
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean
from typing import Any

import msgspec

from antswarm_host.connection.cables import Cables
from antswarm_host.fleet.labels import read_labels
from antswarm_host.log.records import SIMULATED, WHOLE_TRIAL
from antswarm_host.log.store import Log, check_log
from antswarm_host.sweep.grid import combinations, spelt
from antswarm_host.trials.choice import chosen_ids, in_order, in_spans
from antswarm_host.trials.collect import Collection
from antswarm_host.trials.design import Design
from antswarm_host.trials.peer import Peer
from antswarm_host.trials.pilots import Pilots
from antswarm_host.trials.recorder import Recorder
from antswarm_host.trials.run import PILOT_RUNS, conduct_trial, prepared
from antswarm_host.trials.session import Ports, Session, Watch, connected
from antswarm_host.trials.settings import TrialSettings, checked
from antswarm_host.trials.view import Outcome, View
from antswarm_random import LAST_SEED
from antswarm_sim.arena.calibration import read_calibration
from antswarm_sim.controller.file import read_controller
from antswarm_sim.errors import BadInput
from antswarm_sim.limits import check_limits

MAX_TRIALS = 10_000
SPREAD_SECONDS = 30.0  # the default burn-in, since robots start where the last trial or a hand left them
FIXED = ("seed", "only", "start", "countdown", "patience", "param", "tag", "properties")
NO_PART_OF_A_CONDITION = ("patience", "checkpoint")
RESUME = "the same command resumes the study"
notices = logging.getLogger("antswarm")

Ask = Callable[[str], None]


@dataclass(frozen=True)
class Planned:
    """One trial of a study."""

    values: dict[str, Any]  # of the varied settings
    settings: TrialSettings
    replicate: int

    @property
    def condition(self) -> str:
        return spelt(self.values)


@dataclass(frozen=True)
class StudyOutcome(Outcome):
    planned: int = 0
    done: int = 0  # with those of earlier commands
    order: list[str] = field(default_factory=list)  # every trial's condition

    def summary(self) -> dict[str, Any]:
        return super().summary() | {"planned": self.planned, "done": self.done, "order": self.order}


def run_study(
    ports: Ports,
    log: Path | str,
    settings: TrialSettings | None = None,
    *,
    vary: Mapping[str, Iterable[Any]] | None = None,
    replicates: int = 1,
    ask: Ask | None = None,
    ignore: Sequence[str] = (),
    watch: Watch | None = None,
    cancel: threading.Event | None = None,
    command: str | None = None,
    **changes: Any,
) -> StudyOutcome:
    """Run the trials of a study that the log lacks. The other keywords are those of `run_trial`.

    `ask` is given what someone must do to the arena, and returns when it is done. Virtual robots need nobody.
    Docked robots are armed for one trial at each call.
    """
    plan = plan_study(checked(settings, changes), vary or {}, replicates)
    check_log(log, every_page=True)
    study = Study(plan, Path(log), ask, watch, cancel or threading.Event(), command)
    with study.pilots:
        if study.left() or study.uncollected():
            with connected(ports, ignore, required=not study.settings.armed_only) as cables:
                study.conduct(cables)
        done, order = len(plan) - len(study.left()), [trial.condition for trial in plan]
        outcome = StudyOutcome([*study.views.values()], study.problems, len(plan), done, order)
        return study.pilots.finish(outcome, cancel)


def plan_study(settings: TrialSettings, vary: Mapping[str, Iterable[Any]], replicates: int) -> list[Planned]:
    """Each replicate takes every condition once, in an order of its own, so that drift favours none."""
    points = combinations(vary) if vary else [{}]
    check_limits(replicates=(replicates, 1, MAX_TRIALS))
    if len(points) * replicates > MAX_TRIALS:
        raise BadInput(f"{len(points) * replicates:,} trials are past a study's limit of {MAX_TRIALS:,}")
    conditions: dict[bytes, tuple[dict[str, Any], TrialSettings]] = {}
    for values in points:
        try:
            own = _with(settings, values)
            prepared(own if "robots" not in values else msgspec.structs.replace(own, only=None))
            identity = _identity(own)
        except BadInput as error:
            raise BadInput(f"with {spelt(values)}: {error}" if values else str(error)) from None
        if identity in conditions:
            raise BadInput(f"{spelt(values)} comes twice; give each value once")
        conditions[identity] = values, own
    plan = []
    for replicate in range(replicates):
        chance = random.Random(f"{settings.seed or 0} {replicate}")
        for identity in chance.sample(list(conditions), len(conditions)):
            values, own = conditions[identity]
            seed = int.from_bytes(hashlib.sha256(b"%d %s" % (replicate, identity)).digest()) & LAST_SEED
            plan.append(Planned(values, msgspec.structs.replace(own, seed=seed), replicate))
    return plan


def _with(settings: TrialSettings, values: dict[str, Any]) -> TrialSettings:
    changes: dict[str, Any] = {
        "param": {name.strip().upper(): value for name, value in (settings.param or {}).items()},
        "tag": dict(settings.tag or {}),
    }
    for name, value in values.items():
        if name in FIXED:
            raise BadInput(f"{name} cannot be varied in a study")
        if name.startswith("tag."):
            changes["tag"][name.removeprefix("tag.")] = value
        elif name in TrialSettings.__struct_fields__:
            changes[name] = value
        else:
            changes["param"][name.upper()] = value
    return checked(settings, {name: value for name, value in changes.items() if value != {}})


def _identity(settings: TrialSettings) -> bytes:
    """What makes trials replicates. Files count by their content, and defaults not at all."""
    usual = msgspec.to_builtins(TrialSettings())
    given = {
        name: value
        for name, value in msgspec.to_builtins(settings).items()
        if value != usual[name] and name not in NO_PART_OF_A_CONDITION
    }
    given["seed"] = settings.seed or 0
    given["param"] = {name: str(value) for name, value in (settings.param or {}).items()}
    if settings.controller:
        controller = read_controller(settings.controller)
        given |= {"controller": controller.code, "param": controller.values(settings.param or {})}
    if settings.calibration:
        given["calibration"] = read_calibration(settings.calibration).sensing_area
    return msgspec.json.encode(given, order="sorted")


class Study:
    def __init__(
        self,
        plan: list[Planned],
        log: Path,
        ask: Ask | None,
        watch: Watch | None,
        cancel: threading.Event,
        command: str | None,
    ) -> None:
        self.plan, self.log, self.command = plan, log, command
        self.ask, self.watch, self.cancel = ask, watch, cancel
        self.settings = plan[0].settings  # for those that cannot be varied
        self.pilots = Pilots()
        self.views: dict[int, View] = {}  # the latest of each trial
        self.problems: list[str] = []
        self.fleet: list[Peer] = []  # in the order in which they are put in
        self.walking: dict[str, float] = {}  # seconds, by condition
        self.overheads: list[float] = []  # seconds that a trial took besides
        self.ends_at: float | None = None

    def left(self) -> list[Planned]:
        """A trial that was aborted or excluded, or has no result, is run again."""
        done = {seed for seed, _, _, results in self._logged() if results or self.settings.armed_only}
        return [trial for trial in self.plan if trial.settings.seed not in done]

    def uncollected(self) -> bool:
        return not self.settings.armed_only and any(
            results < robots for *_, robots, results in self._logged()
        )

    def _logged(self) -> list[tuple[int, int, int, int]]:
        """This study's trials that are not left out: seed, number, robots, and how many were collected."""
        if not (self.log.exists() and self.log.stat().st_size):
            return []
        sql = """SELECT seed, trial, count(*), count(robots.rounds) FROM trials JOIN robots USING (trial)
            WHERE kind != ? AND seed IN (SELECT value FROM json_each(?)) GROUP BY trial"""
        with Log(self.log) as log:
            rows = log.query(sql, [SIMULATED, str([trial.settings.seed for trial in self.plan])])
            reasons = log.exclusions([row[1] for row in rows])
        return [row for row in rows if WHOLE_TRIAL not in reasons.get(row[1], {})]

    def conduct(self, cables: Cables) -> None:
        if self.settings.armed_only:
            trial = self.left()[0]
            notices.info("%s.", self._heading(trial))
            self._run(self._session(cables), trial.settings)
            return
        session = self._session(cables)
        self._collect(session)
        if not (left := self.left()) or session.called_off():
            self.problems += [
                "some results are still missing; `antswarm collect` takes them"
            ] * self.uncollected()
            return
        self._choose_fleet(session, left)
        session.while_idle(lambda: self._time(left), PILOT_RUNS)
        before: Planned | None = None
        for place, trial in enumerate(left):
            self._prepare_arena(session, before, trial)
            if session.called_off():
                break
            began, before = cables.now(), trial
            self.ends_at = began + sum(self._seconds(one) for one in left[place:])
            notices.info("%s. %s", self._heading(trial), self._time_left(began).capitalize())
            session = self._session(cables, trial)
            try:
                self._collect(session)
                self._run(session, self._for_fleet(trial.settings))
            except BadInput as error:
                if not self.views:
                    raise
                self.problems.append(f"{error}; then {RESUME}")
                return
            self.overheads.append(cables.now() - began - self.walking[trial.condition])
        if unfinished := len(self.left()):
            self.problems.append(f"{unfinished} of {len(self.plan)} trials are not done; {RESUME}")

    def _session(self, cables: Cables, trial: Planned | None = None) -> Session:
        def show(view: View) -> None:
            if trial and not view.settled:
                view = replace(view, remark=f"{self._heading(trial)}; {self._time_left(cables.now())}")
            if self.watch:
                self.watch(view)

        return Session(cables, show if self.watch else None, self.cancel, self.pilots)

    def _run(self, session: Session, settings: TrialSettings) -> None:
        outcome = conduct_trial(session, self.log, prepared(settings), self.command)
        self._keep(outcome)
        named = f"trial {outcome.trial}: " if outcome.views else ""
        self.problems += [named * (not one.startswith("trial ")) + one for one in outcome.problems]

    def _keep(self, outcome: Outcome) -> None:
        self.views |= {view.trial.trial: view for view in outcome.views}

    def _collect(self, session: Session) -> None:
        """What an interrupted command left on the robots, or a robot that was out of reach still holds."""
        session.find(until=session.called_off)
        if self.log.exists() and any(peer.state for peer in session.swarm.peers.values()):
            with Log(self.log, create=True) as log:
                recorder = Recorder(log, session.swarm)
                if all(recorder.roster(peer.trial) for peer in session.swarm.peers.values() if peer.state):
                    self._keep(Collection(session, recorder, False, self.settings.patience).conduct())
                session.recorder = None

    def _choose_fleet(self, session: Session, left: list[Planned]) -> None:
        """Without a count, a resumed study wants as many robots as it began with."""
        swarm, only = session.swarm, self.settings.only
        ids = chosen_ids(only, read_labels()) if only else None

        def answered() -> list[Peer]:
            return [peer for peer in swarm.peers.values() if ids is None or peer.id in ids]

        needed = max(trial.settings.robots or 0 for trial in left)
        needed = needed or (len(ids) if ids else max((row[2] for row in self._logged()), default=0))
        session.wait_for(lambda: len(answered()) >= needed, self.settings.patience)
        self.fleet = sorted(answered(), key=lambda peer: in_order(peer.name))
        if session.called_off():
            return
        if not swarm.peers:
            raise BadInput(session.why_nobody())
        if len(self.fleet) < needed or (len(self.fleet) > needed > 0 and "robots" not in left[0].values):
            raise BadInput(f"{len(self.fleet)} robots answered, and this study is of {needed}")

    def _robots(self, settings: TrialSettings) -> list[Peer]:
        return self.fleet[: settings.robots]

    def _for_fleet(self, settings: TrialSettings) -> TrialSettings:
        changes: dict[str, Any] = {"only": ",".join(peer.id for peer in self._robots(settings))}
        if self.fleet[0].hello.on_wheels and settings.burn_in is None:
            changes["burn_in"] = SPREAD_SECONDS
        return msgspec.structs.replace(settings, **changes)

    def _time(self, left: list[Planned]) -> None:
        """Designing every condition now also finds a mistake in any of them, before a robot moves."""
        for condition, trial in {trial.condition: trial for trial in left}.items():
            design = Design(self._for_fleet(trial.settings), self._robots(trial.settings))
            for peer in self._robots(trial.settings):
                if reason := design.lacking(peer):
                    raise BadInput(f"{peer.name}: it {reason}")
            self.walking[condition] = design.walking_ms / 1000

    def _seconds(self, trial: Planned) -> float:
        return self.walking[trial.condition] + fmean(self.overheads or [0])

    def _heading(self, trial: Planned) -> str:
        parts = filter(None, [trial.condition, f"replicate {trial.replicate + 1}"])
        return f"Study {self.plan.index(trial) + 1} of {len(self.plan)}: {', '.join(parts)}"

    def _time_left(self, now: float) -> str:
        if not (self.overheads or any(self.walking.values())) or self.ends_at is None:
            return "the time left is not yet known"
        hours, minutes = divmod(max(1, round((self.ends_at - now) / 60)), 60)
        return "about " + f"{hours} h " * bool(hours) + f"{minutes} min left"

    def _prepare_arena(self, session: Session, before: Planned | None, trial: Planned) -> None:
        if session.called_off():
            return
        there = {peer.name for peer in (self._robots(before.settings) if before else self.fleet)}
        wanted = {peer.name for peer in self._robots(trial.settings)}
        tasks = [f"Lift out {in_spans(there - wanted)}."] * bool(there - wanted)
        tasks += [f"Put in {in_spans(wanted - there)}, switched on."] * bool(wanted - there)
        if tasks or (not before and "robots" in trial.values):
            tasks.append(f"The arena is to hold {in_spans(wanted)}.")
        tasks += [
            f"Set up {name.removeprefix('tag.')} {value}."
            for name, value in trial.values.items()
            if (name == "arena" or name.startswith("tag.")) and not (before and before.values[name] == value)
        ]
        if not tasks:
            return
        if all(peer.hello.virtual for peer in self.fleet):
            notices.info("%s (Virtual robots need no hand.)", " ".join(tasks))
        elif ask := self.ask:
            session.while_idle(lambda: ask(" ".join(tasks)))
        else:
            raise BadInput("this study needs someone to change the arena; give `ask`, which waits for that")
