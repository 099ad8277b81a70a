"""`tracks` beside the usual script: pandas, and SciPy's k-d tree on each frame. Both read the file."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from scipy.spatial import KDTree

from antswarm_host.cli.output import print_table
from antswarm_sim.tracks import count_tracks

WORKLOADS = ((8, 2_750), (8, 275_000), (200, 11_000), (10_000, 220))  # individuals, frames
SPACING = 100.0
RANGE = 60.0


def write_tracks(path: Path, individuals: int, frames: int) -> None:
    x, y = np.random.default_rng(0).random((2, individuals * frames)) * SPACING * individuals**0.5
    frame, individual = np.divmod(np.arange(len(x)), individuals)
    pl.DataFrame({"id": individual, "x": x, "y": y, "size": 1200, "frame": frame}).write_csv(path)


def usual_script(path: Path) -> np.ndarray:
    rows = pd.read_csv(path, usecols=["id", "frame", "x", "y"])
    points, ids = rows[["x", "y"]].to_numpy(), rows["id"].to_numpy()
    met = [
        ids[i[KDTree(points[i]).query_pairs(RANGE, output_type="ndarray")]]
        for i in rows.groupby("frame").indices.values()
    ]
    return np.bincount(np.concatenate(met).ravel())


def compare(path: Path, individuals: int, frames: int) -> list[str]:
    write_tracks(path, individuals, frames)
    began = time.process_time()
    ours = count_tracks(path, range=RANGE).individuals["encounters"]
    between = time.process_time()
    theirs = usual_script(path)
    our_seconds, their_seconds = between - began, time.process_time() - between
    assert ours.to_list() == theirs.tolist()
    timings = [f"{our_seconds:.2f}", f"{their_seconds:.2f}", f"{their_seconds / our_seconds:.1f}x"]
    return [f"{individuals:,}", f"{individuals * frames:,}", *timings]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "tracks.csv"
        compare(file, 8, 100)  # loads the compiled counter
        results = [compare(file, *workload) for workload in WORKLOADS]
    print_table(["individuals", "rows", "CPU seconds", "pandas and k-d trees", "ratio"], results)
