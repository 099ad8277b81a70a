"""`antswarm fleet` and `antswarm doctor`."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from antswarm_host.cli.output import Json, print_json, print_table, printable
from antswarm_host.cli.signals import ending_as_by_ctrl_c

if TYPE_CHECKING:
    from antswarm_host.fleet.roll import Listed
    from antswarm_host.fleet.visit import Report

app = typer.Typer()
group = typer.Typer(help="List, name, blink and check the robots that are plugged in.")
app.add_typer(group, name="fleet")

Ports = Annotated[list[str] | None, typer.Argument(metavar="[PORT]...", help="Default: every board on USB.")]
Board = Annotated[str | None, typer.Option(metavar="NAME", help="A built-in profile, or your own .toml.")]
Ignore = Annotated[list[str] | None, typer.Option(metavar="PORT", help="Leave this port alone.")]
Robot = Annotated[str, typer.Argument(metavar="ROBOT", help="Its port, chip id or label.")]
LISTED = ("port", "label", "id", "board", "firmware", "modules", "swarm", "state")
VERDICTS = {True: "ok", False: "FAILED", None: "look"}


def name_of(report: "Report") -> str:
    name = report.label or report.id
    return f"{report.port} ({name})" if name else report.port


@group.command("list")
def list_(ports: Ports = None, ignore: Ignore = None, json: Json = False) -> None:
    """Show each board with its label, firmware and state. Trials are not disturbed."""
    from antswarm_host.fleet.roll import list_fleet

    robots = list_fleet(ports or (), ignore or ())
    if json:
        print_json({"robots": robots})
    elif robots:
        print_table(LISTED, map(_row, robots))
        for robot in robots:
            if robot.odd:
                print(printable(f"{name_of(robot)} {robot.odd}"))
    else:
        print("No boards found. If one is plugged in, run `antswarm doctor`.")


def _row(robot: "Listed") -> tuple[str | None, ...]:
    board, modules = robot.board or robot.usb, ",".join(robot.modules) or None
    state = robot.error or robot.state or "no answer"
    return robot.port, robot.label, robot.id, board, robot.firmware, modules, robot.swarm, state


@group.command()
def name(robot: Robot, label: Annotated[str, typer.Argument(metavar="LABEL")], json: Json = False) -> None:
    """Give a robot the label on its sticker. An empty label forgets it."""
    from antswarm_host.fleet.roll import name_robot

    robot_id = name_robot(robot, label)
    if json:
        print_json({"id": robot_id, "label": label.strip() or None})
    else:
        print(f"{robot_id} is now {label.strip() or 'without a label'}")


@group.command()
def identify(robot: Robot, ports: Ports = None, board: Board = None, json: Json = False) -> int:
    """Blink a robot's light for five seconds."""
    from antswarm_host.fleet.check import identify

    report = identify(robot, board, ports or ())
    if json:
        print_json(report)
    else:
        print(printable(f"{name_of(report)} {report.error or 'blinked'}"))
    return int(bool(report.error))


@group.command()
def check(ports: Ports = None, board: Board = None, ignore: Ignore = None, json: Json = False) -> int:
    """Try each light, motor, sensor and radio. The wheels turn for a moment."""
    from antswarm_host.fleet.check import check_fleet

    if sys.stderr.isatty():
        print("Watch the robots: each blinks, then turns its left wheel, then its right.", file=sys.stderr)
    with ending_as_by_ctrl_c():
        robots = check_fleet(ports or (), board, ignore or ())
    rows = [(name_of(r), part, VERDICTS[f.ok], f.detail) for r in robots for part, f in r.parts.items()]
    rows += [(name_of(robot), "port", VERDICTS[False], robot.error) for robot in robots if robot.error]
    if json:
        print_json({"robots": robots})
    else:
        print_table(("robot", "part", "result", "detail"), rows)
    return int(any(robot.failed for robot in robots))


@app.command()
def doctor(ports: Ports = None, ignore: Ignore = None, json: Json = False) -> int:
    """Look for trouble with permissions, meddling services, busy ports and old runtimes."""
    from antswarm_host.fleet.doctor import diagnose

    findings = diagnose(ports or (), ignore or ())
    if json:
        print_json({"findings": findings})
    else:
        print_table(("what", "result", "detail"), ((f.subject, VERDICTS[f.ok], f.detail) for f in findings))
    return int(not all(finding.ok for finding in findings))
