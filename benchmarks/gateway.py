"""Simulated seconds to arm, stop and collect 100 robots through a gateway: the worst of three seeds."""

import os
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from antswarm_host.cli.output import print_table
from rigs.gateway_drill import drill

with tempfile.TemporaryDirectory() as folder:
    os.environ["ANTSWARM_HOME"] = folder
    table = []
    for loss in (0.0, 0.3):
        timings = [drill(Path(folder, "drill.db"), 100, loss, seed) for seed in range(3)]
        table.append([f"{loss:.0%}", *(round(max(step), 1) for step in zip(*timings, strict=True))])
print_table(["packet loss", "found and armed", "all still", "all confirm the stop", "collected"], table)
