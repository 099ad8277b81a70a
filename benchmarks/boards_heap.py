"""Free heap of the micro:bit's fullest bundle over 100,000 rounds, on MicroPython 1.18."""

import os
import sys
import tempfile
from pathlib import Path

from antswarm_host.cli.output import print_table

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))

from rigs.microbit_heap import free_heap_over

ROUNDS = 100_000

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["ANTSWARM_HOME"] = folder
        final, free = free_heap_over(ROUNDS, folder)
    print(f"{final.outcome}: {final.rounds:,} rounds, {final.packets_heard:,} beacons heard")
    print_table(
        ["round", "free bytes"], [((k + 1) * ROUNDS // len(free), size) for k, size in enumerate(free)]
    )
