"""Resets, unplugs, power cuts and `kill -9` of the host against six real MicroPython robots.

Lines are lost, damaged and mixed with junk throughout, which is not counted. Every result and sample in the
log is then checked against what the robots really sensed. Arguments: the number of faults, and a seed.
"""

import logging
import os
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from antswarm_host.cli.output import print_table
from rigs.campaign import SAVE_EVERY, campaign


def main(faults: int = 100, seed: int = 0) -> None:
    logging.getLogger("antswarm").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["ANTSWARM_HOME"] = folder
        tally = campaign(Path(folder, "campaign.db"), faults, seed)
    print_table(["", "count"], [*tally.items(), ("rounds between checkpoints", SAVE_EVERY)])
    print("Nothing was lost, doubled or corrupt.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
