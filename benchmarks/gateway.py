"""Simulated seconds to arm, stop and collect 100 robots through a gateway, at 30% packet loss."""

import os
import random
import secrets
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from antswarm_host.cli.output import print_table
from rigs.gateway_drill import drill

secrets.randbelow = random.Random(1).randrange  # the host's own draws decide which packets are lost
with tempfile.TemporaryDirectory() as folder:
    os.environ["ANTSWARM_HOME"] = folder
    table = [[seed, *drill(Path(folder, "drill.db"), 100, 0.3, seed)] for seed in range(2)]
print_table(["seed", "found and armed", "all still", "all confirm the stop", "collected"], table)
