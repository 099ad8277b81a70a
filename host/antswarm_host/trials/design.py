"""From a user's settings and the robots at hand to a log's trial, and to each robot's record."""

import math
import secrets
from collections.abc import Sequence

import antswarm_record as place
from antswarm_host.connection.fitness import misfit, most_usual
from antswarm_host.fleet.controller import recall_controller, remember_controller
from antswarm_host.log.records import Trial
from antswarm_host.trials.claims import claimed_places
from antswarm_host.trials.peer import Peer
from antswarm_host.trials.properties import FIRST, read_properties
from antswarm_host.trials.settings import TrialSettings
from antswarm_host.trials.setup import setup_for
from antswarm_neighbours import BEACONS_PER_ROUND
from antswarm_random import LAST_SEED
from antswarm_sim.arena.twin import PendingScale, measured
from antswarm_sim.claims import module_places
from antswarm_sim.controller.file import SCALE, Controller, Number, read_controller
from antswarm_sim.curve import scale_places
from antswarm_sim.errors import BadInput
from antswarm_sim.estimates import Scale
from antswarm_sim.quorum import Question
from antswarm_sim.records import robot_places

MOST_REPORTS = 1000
MOST_UNPACED_REPORTS = 100
SHORTEST_REPORT_MS = 100
CHECKPOINT_SECONDS = 30
MOST_CHECKPOINTS = 20  # by default, to spare the flash
SPARE_MS = 60_000
LARGEST_COUNT = 2**30 - 1
LARGEST_SHARED_COUNT = 2**24 - 1  # kept in 128ths


class Design:
    def __init__(self, settings: TrialSettings, peers: Sequence[Peer], scale: Scale | None = None) -> None:
        """This waits for pilot runs only if the robots need their result, and no `scale` is given."""
        self.settings = settings
        self.robots = settings.robots or len(peers)
        self.seed = secrets.randbelow(LAST_SEED + 1) if settings.seed is None else settings.seed
        self.token = 1 + secrets.randbelow(LAST_SEED)
        self.usual = most_usual([peer.hello for peer in peers])
        self.body = self.usual.body
        self.properties = read_properties(settings)
        self.lots = [one.numbers(self.robots, self.seed) for one in self.properties]
        self.setup = setup_for(
            settings, [peer for peer in peers if peer.hello.body == self.body], self.robots, scale
        )
        largest = (
            LARGEST_SHARED_COUNT
            if settings.share and self.body != "radio"
            else LARGEST_COUNT // BEACONS_PER_ROUND
        )
        if self.setup.rounds * self.robots > largest:
            raise BadInput(f"rounds x robots is past {largest:,}, where a robot's counters could overflow")
        self.pooled = settings.share and self.body == "radio"
        self.module_places = module_places(self.pooled, settings.census, self.robots, BEACONS_PER_ROUND)
        self.given = read_controller(settings.controller) if settings.controller else None
        if self.given:
            remember_controller(self.given)
        known = (recall_controller(code) for code in sorted({peer.hello.code or "" for peer in peers}))
        self.controllers = {one.code: one for one in ([self.given] if self.given else known) if one}
        self.changes: dict[str, Number] = {}
        self.values = self._values()
        asked = settings.quorum, settings.quorum_fraction
        scaled = any(asked) or any(SCALE in one.extras for one in self.controllers.values())
        if scaled and isinstance(self.setup.scale, PendingScale):
            self.setup.scale = measured(self.setup.scale)
        density = self.setup.area and (self.robots - 1) / self.setup.area
        self.question = Question(self.setup.scale, self.setup.rounds, *asked, density, self.pooled)
        wanted = {
            "share": settings.share,
            "quorum": self.question.places(),
            "census": settings.census,
            "button": settings.toggle,
        }
        self.modules = self.setup.modules | {name for name, needed in wanted.items() if needed}

    def _values(self) -> dict[str, Number]:
        """Of the parameters. In a mixed swarm, a change goes to each controller that has its name."""
        values: dict[str, Number] = {}
        changes = {name.strip().upper(): value for name, value in (self.settings.param or {}).items()}
        for controller in self.controllers.values():
            values |= controller.values({n: v for n, v in changes.items() if n in controller.parameters})
        if unknown := {name: value for name, value in changes.items() if name not in values}:
            for controller in self.controllers.values():
                controller.values(unknown)
            if not self.usual.code:
                raise BadInput(
                    f"{next(iter(unknown))} would be a parameter, but these robots have no controller"
                )
        self.changes = {name: values[name] for name in changes if name in values}
        return values

    def controller_of(self, peer: Peer) -> Controller | None:
        return self.controllers.get(peer.hello.code or "")

    @property
    def walking_ms(self) -> int:
        extra = sum(self.setup.places.get(lead, 0) for lead in (place.LEAD_IN, place.LEAD_OUT))
        return (self.setup.rounds + extra) * self.setup.round_ms

    def misfit(self, peer: Peer) -> str | None:
        return misfit(peer.hello, self.usual, mixed=self.settings.mixed)

    def unfit(self, peer: Peer) -> str | None:
        """Why this robot cannot take part."""
        if reason := self.misfit(peer):
            return reason
        if self.given and peer.hello.code != self.given.code:
            sending = "name a gateway too" if "update" in peer.hello.modules else "flash it --with update"
            by_radio = f", or {sending} to send it by radio" * (peer.hello.body == "radio")
            return f"does not run {self.given.name} as it is now; run `antswarm flash --controller`{by_radio}"
        if peer.hello.code and not self.controller_of(peer):
            return "runs a controller that this computer has not seen; name its file with --controller"
        return self.lacking(peer)

    def lacking(self, peer: Peer) -> str | None:
        if missing := sorted(self.modules - set(peer.hello.modules)):
            return f"lacks the firmware module {missing[0]}; run `antswarm flash --with {','.join(missing)}`"
        return None

    def trial(self, command: str | None) -> Trial:
        """Its true counts and its code are filled in as robots join."""
        settings, setup, first = self.settings, self.setup, self.properties[0]
        asked = {
            name: getattr(settings, name) for name in ("quorum", "quorum_fraction", "toggle", "countdown")
        }
        asked["tag"] = {name: value for name, value in (settings.tag or {}).items() if value} or None
        names = ", ".join(one.name for one in self.controllers.values())
        return Trial(
            key=key_of(self.token),
            seed=self.seed,
            rounds=setup.rounds,
            round_ms=setup.round_ms or None,
            settings={
                **setup.settings,
                **{name: value for name, value in asked.items() if value is not None},
                **({"properties": sorted(settings.properties)} if settings.properties else {}),
                **({"controller": names, "param": self.values} if names else {}),
                "robots": self.robots,
                "marked": len(first.carriers) / self.robots or first.fraction,
                "rounds": setup.rounds,
                "round_ms": setup.round_ms,
                "share": settings.share,
                **({"census": True} if settings.census else {}),
                "started_by": "countdown" if settings.countdown is not None else settings.start,
            },
            properties=tuple(one.name for one in self.properties),
            sources={code: one.source for code, one in self.controllers.items()},
            scale=setup.scale,
            calibration=setup.calibration,
            unit=setup.unit,
            arena=settings.arena,
            area=setup.area,
            lead_in=setup.places.get(place.LEAD_IN, 0),
            lead_out=setup.places.get(place.LEAD_OUT, 0),
            # A proximity sensor sees no marks, and a button can switch one and back unseen.
            true_marked=None if self.body == "proximity" or (settings.toggle or "").lower() == FIRST else 0,
            command=command and (command if settings.seed is not None else f"{command} --seed {self.seed}"),
        )

    def record(self, peer: Peer, number: int) -> list[int]:
        """One robot's settings: its record up to the series."""
        settings, setup, controller = self.settings, self.setup, self.controller_of(peer)
        names = [one.name for one in self.properties]
        carried = [
            number in lot or one.names(peer) for one, lot in zip(self.properties, self.lots, strict=True)
        ]
        values = {
            **setup.places,
            **self._schedule(),
            **robot_places(self.question, peer.id),
            **self.module_places,
            **self._claimed(controller),
            **(scale_places(setup.scale, setup.rounds) if controller and SCALE in controller.extras else {}),
            place.FORMAT: place.RECORD_FORMAT,
            place.SEED: self.seed,
            place.NUMBER: number,
            place.ROBOTS: self.robots,
            place.LAST_ROUND: setup.rounds,
            place.ROUND_MS: setup.round_ms,
            place.PROPERTY_COUNT: len(names),
            place.SHARE: settings.share,
            place.BUTTON: names.index(settings.toggle.lower()) + 1 if settings.toggle else 0,
            place.BLIND: self.body == "proximity",
            place.BUTTON_START: settings.armed_only,
            place.PROPERTIES: sum(on << index for index, on in enumerate(carried)),
            place.TRIAL: self.token,
        }
        return [int(values.get(index, 0)) for index in range(values[place.SERIES_AT])]

    def _claimed(self, controller: Controller | None) -> dict[int, int]:
        return claimed_places(controller, self.changes, self.module_places[place.MEMORY_AT])

    def _schedule(self) -> dict[int, int]:
        rounds, round_ms = self.setup.rounds, self.setup.round_ms
        first = place.SHARED_ROUNDS if self.settings.share else place.ENCOUNTERS
        width = place.MARKED + 2 * len(self.properties) - 1 + self.settings.share - first
        samples = min(
            (place.RECORD_LENGTH - places[place.SERIES_AT])
            // (width + places[place.PARAMETERS_AT] - place.CLAIMED)
            for places in map(self._claimed, (None, *self.controllers.values()))
        )
        if not samples:
            raise BadInput(
                "a robot's record has no room for so many properties, parameters and memory entries"
            )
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
