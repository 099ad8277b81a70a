"""The first minutes with real hardware: blink a robot, and try each motor, sensor and radio."""

import ast
import functools
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from antswarm_host.boards.main import parts_source
from antswarm_host.boards.profile import Profile, load_profile
from antswarm_host.fleet.device import Device
from antswarm_host.fleet.linker.link import link
from antswarm_host.fleet.program import Program, recall
from antswarm_host.fleet.recognise import profile_for
from antswarm_host.fleet.repl import DeviceError, Garbled
from antswarm_host.fleet.roll import port_of
from antswarm_host.fleet.visit import Crew, Report, Visit, on_each, usable_ports

# The radio is first, while all the robots are still in step.
PARTS = ("radio", "board", "drive", "walls", "proximity")
IDENTIFY_BLINKS = 10


@dataclass
class Finding:
    ok: bool | None  # None where only the user's eyes can tell
    detail: str


@dataclass
class Checked(Report):
    board: str | None = None
    parts: dict[str, Finding] = field(default_factory=dict)

    @property
    def failed(self) -> bool:
        return bool(self.error) or any(finding.ok is False for finding in self.parts.values())


def check_fleet(
    ports: Sequence[str] = (), board: str | Path | None = None, ignore: Sequence[str] = ()
) -> list[Checked]:
    """Each wheel turns forward and back for a moment. Nothing is written to the robots."""
    given = load_profile(board) if board else None
    heard: dict[str, dict[str, int]] = {}

    def work(crew: Crew[Checked], report: Checked) -> None:
        with crew.visit(report) as visit, visit.device() as device:
            is_gateway = visit.hello and visit.hello.is_gateway
            profile = _profile(visit, device, given)
            report.board = profile.name
            for part in PARTS[:2] if is_gateway else PARTS:
                if part not in profile.parts:
                    continue
                try:
                    result = _try(device, profile, part)
                except DeviceError as error:
                    report.parts[part] = Finding(False, str(error) + _remedy(error))
                    continue
                if part == "radio":
                    heard[device.facts.id] = {chip.hex(): rssi for chip, rssi in result.items()}
                else:
                    report.parts[part] = _judge(part, result)

    reports = on_each([Checked(port) for port in usable_ports(ports, ignore)], work)
    for report in reports:
        if report.id in heard:
            report.parts["radio"] = _judge_radio(report.id, heard)
    return reports


def identify(robot: str, board: str | Path | None = None, among: Sequence[str] = ()) -> Report:
    """Blink for five seconds the robot with this port, chip id or label."""
    given = load_profile(board) if board else None

    def work(crew: Crew[Report], report: Report) -> None:
        with crew.visit(report) as visit, visit.device() as device:
            _try(device, _profile(visit, device, given, ("board",)), "board", str(IDENTIFY_BLINKS))

    return on_each([Report(usable_ports([port_of(robot, among)], ())[0])], work)[0]


def _profile(
    visit: Visit, device: Device, given: Profile | None, parts: tuple[str, ...] | None = None
) -> Profile:
    """Unless told otherwise, the profile that this computer flashed it with."""
    if not given and visit.hello and (bundle := recall(visit.hello.firmware)):
        given = load_profile(bundle.board)
    profile = profile_for(device.facts, given, parts)
    device.repl.ring = profile.family.receive_ring
    return profile


def _try(device: Device, profile: Profile, part: str, *arguments: str) -> Any:
    parts = list(dict.fromkeys(["board", part]))
    main = (
        f"{parts_source(profile, parts)}\n"
        f"from antswarm_exercise import try_{part}\n"
        f"print(repr(try_{part}({', '.join([*parts, *arguments])})))"
    )
    printed = device.execute(_linked(main, profile.folder)).strip().rpartition("\n")[2]
    try:
        return ast.literal_eval(printed)
    except (ValueError, SyntaxError):
        raise Garbled(f"answered {printed[:40]!r}") from None


@functools.cache
def _linked(main: str, folder: Path | None) -> Program:
    return link(main, [folder] if folder else [])


def _remedy(error: DeviceError) -> str:
    if "ImportError" in error.traceback:
        return "; flash it first, and install its maker's library"
    return "; is the chassis switched on?" if "OSError" in error.traceback else ""


def _judge(part: str, result: Any) -> Finding:
    if part == "board":
        return Finding(None, "blinked twice" + "; the button is down" * result)
    if part == "drive":
        return Finding(None, "told to turn left wheel forward, back, then right wheel")
    if part == "proximity":
        return Finding(None, "something is in range" if result else "nothing is in range")
    if echoes := [distance for distance in result if distance is not None]:
        return Finding(True, f"obstacle at {statistics.median_low(echoes)} mm")
    return Finding(None, "no obstacle; try again with a hand in front")


def _judge_radio(robot_id: str, heard: dict[str, dict[str, int]]) -> Finding:
    others = heard.keys() - {robot_id}
    if not others:
        return Finding(None, "needs a second robot")
    levels = [rssi for other, rssi in heard[robot_id].items() if other in others]
    hearers = sum(robot_id in heard[other] for other in others)
    level = f" at {statistics.median_low(levels)} dBm" if levels else ""
    return Finding(
        bool(levels and hearers), f"hears {len(levels)} of {len(others)}{level}, heard by {hearers}"
    )
