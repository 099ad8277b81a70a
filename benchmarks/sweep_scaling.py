"""Whole `antswarm sweep` commands, start-up and CSV included, on one core and on two."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from antswarm_host.cli.output import print_table

SWEEPS = ((10_000, 30, 200), (64, 1000, 100_000))  # trials, robots and rounds


def sweep(options: str, workers: int, csv: Path) -> float:
    arguments = ["sweep", *options.split(), "--workers", str(workers), "--csv", str(csv)]
    began = time.perf_counter()
    subprocess.run([sys.executable, "-m", "antswarm_host", *arguments], check=True, capture_output=True)
    return time.perf_counter() - began


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "one.csv"), Path(folder, "two.csv")
        sweep("--vary robots=30", 1, files[0])  # compiles, if need be
        for trials, robots, rounds in SWEEPS:
            name = f"{trials:,} trials of {robots:,} robots, {rounds:,} rounds"
            options = f"--robots {robots} --rounds {rounds} --vary side=15,41 --replicates {trials // 2}"
            one, two = (sweep(options, workers, csv) for workers, csv in enumerate(files, 1))
            rows.append((name, one, two, one / two, files[0].read_bytes() == files[1].read_bytes()))
    print_table(["", "seconds, 1 worker", "seconds, 2 workers", "gain", "same file"], rows)


if __name__ == "__main__":
    main()
