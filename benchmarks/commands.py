"""Whole commands, start-up included: the first run with an empty cache, and the best of three after it."""

import os
import subprocess
import sys
import tempfile
import time

from antswarm_host.cli.output import print_table

SMALL = "sim --headless --robots 40 --side 21"
COMMANDS = [
    "--help",
    "fleet list",
    SMALL,
    f"{SMALL} --csv small.csv --log small.db",
    f"{SMALL} --walk persistent --share",
    "sim --headless --robots 40 --arena 3x2",
    "sim --headless --robots 1000000 --side 3163 --rounds 100",
    "sim --headless --robots 1000000 --side 3163 --rounds 2000",
    "sim --headless --robots 1000 --topology hypercube --dims 30",
    "plan --robots 40 --side 21 --error 0.2",
    "plan --robots 100000 --side 10000 --error 0.1",
    "plan --robots 40 --arena 3x2 --error 0.2",
    "export small.db --csv export.csv",
    "report small.db --html small.html",
    "demo --headless",
]


def run(command: str, folder: str) -> tuple[float, float]:
    """Seconds, and peak megabytes."""
    began = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "antswarm_host", *command.split()],
        cwd=folder,
        env=os.environ | {"XDG_CACHE_HOME": folder},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: antswarm {command}")
    return time.perf_counter() - began, usage.ru_maxrss / 1000


if __name__ == "__main__":
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for command in COMMANDS:
            (first, _), *later = (run(command, scratch) for _ in range(4))
            seconds, megabytes = min(later)
            rows.append([command, f"{first:.1f}", f"{seconds:.2f}", round(megabytes)])
    print_table(["antswarm", "first, s", "then, s", "peak MB"], rows)
