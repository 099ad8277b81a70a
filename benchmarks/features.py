"""Each feature on ten minutes of Cutebots, at the usual size and at ten times that, with warm caches.

It is timed through the command, and where it has them through the Python call and the window.
"""

import os
import tempfile
import time
from pathlib import Path
from typing import Any

from antswarm import simulate
from antswarm_host.cli.output import print_table
from commands import run
from window import frame_seconds

CONTROLLERS = Path(__file__).parents[1] / "examples" / "controllers"
SIZES = ({"robots": 40, "arena": "3x2"}, {"robots": 400, "arena": "9.5x6.3"})
SIMULATED: dict[str, dict[str, Any]] = {
    "plain": {},
    "sharing": {"share": True},
    "census": {"census": True},
    "shared quorum": {"share": True, "quorum": 5},
    "disperse.py": {"controller": CONTROLLERS / "disperse.py"},
    "switch_tasks.py": {"controller": CONTROLLERS / "switch_tasks.py"},
    "10 replicates": {"replicates": 10},
}
AFTERWARDS = (
    "{sim} --log {robots}.db --positions film.csv",
    "calibrate {robots}.db --out calibration.json",
    "tracks film.csv --range 0.3",
    "tracks film.csv --log {robots}.db --scale 1",
    "report {robots}.db --html report.html",
    "export {robots}.db --package package.zip",
)


def sim_command(settings: dict[str, Any]) -> str:
    options = (f"--{name}" + f" {value}" * (value is not True) for name, value in settings.items())
    return f"sim --headless {' '.join(options)}"


def command_seconds(command: str, folder: str) -> float:
    run(command, folder)
    return run(command, folder)[0]


def simulated(settings: dict[str, Any], folder: str) -> list[float]:
    seconds = []
    for _ in range(2):
        began = time.perf_counter()
        simulate(**settings)["density"]
        seconds.append(time.perf_counter() - began)
    (frames, _), _ = frame_seconds(settings, 20, 1)
    return [command_seconds(sim_command(settings), folder), min(seconds), 1 / frames.mean()]


if __name__ == "__main__":
    os.environ.setdefault("SDL_VIDEODRIVER", "x11" if "DISPLAY" in os.environ else "dummy")
    swarms = [size | {"board": "cutebot"} for size in SIZES]
    with tempfile.TemporaryDirectory() as scratch:
        print_table(
            [
                "sim",
                *(
                    f"{way}, {size['robots']}"
                    for size in SIZES
                    for way in ("command s", "call s", "frames/s")
                ),
            ],
            [
                [name, *(figure for swarm in swarms for figure in simulated(swarm | feature, scratch))]
                for name, feature in SIMULATED.items()
            ],
        )
        columns = [
            [
                command_seconds(command.format(sim=sim_command(swarm), **swarm), scratch)
                for command in AFTERWARDS
            ]
            for swarm in swarms
        ]
    print_table(
        ["antswarm", *(f"{size['robots']}, s" for size in SIZES)], zip(AFTERWARDS, *columns, strict=True)
    )
