"""One `run_trial` logging many ptys: at a fleet's pace, and as fast as another process can write."""

import os
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from antswarm_host.cli.output import print_table
from rigs.chatter import log_chatter
from rigs.field import rows


def measure(log: Path, ports: int, lines_each: int, pace: float) -> list[object]:
    seconds, cpu_seconds = log_chatter(log, ports, lines_each, pace)
    [(stored,)] = rows(log, "SELECT count(*) FROM samples WHERE encounters = 3 * rounds")
    offered = f"{pace:g}" if pace < 1e6 else "flat out"
    return [ports, offered, ports * lines_each - stored, stored / seconds, stored / cpu_seconds]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["ANTSWARM_HOME"] = folder
        cases = [(500, 100, 10), (500, 1000, 1e9), (40, 10_000, 1e9)]
        table = [measure(Path(folder, f"{index}.db"), *case) for index, case in enumerate(cases)]
    print_table(["ports", "lines/s a port", "lost", "stored a second", "stored a CPU second"], table)
