"""A controller on the lattice beside the same model in Mesa, and the wait that an edit of one adds."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from antswarm_host.cli.output import print_table
from lattice import ours, seconds, speed
from lattice_peers import mesa_grid

EXAMPLES = Path(__file__).parents[1] / "examples" / "controllers"
SIM = [Path(sys.executable).with_name("antswarm"), "sim", "--headless", "--arena", "3x2", "--robots", "20"]
QUORUM = 3


def beside_mesa() -> None:
    rows = []
    for robots, side in ((1000, 100), (100_000, 1000)):
        compiled = ours(robots=robots, side=side, controller=EXAMPLES / "gather.py", QUORUM=QUORUM)
        mesa = speed(mesa_grid(robots, side, QUORUM), robots)
        rows.append([robots, compiled, mesa, compiled / mesa])
    print_table(["robots", "million steps a second", "Mesa", "ratio"], rows)


def after_an_edit() -> None:
    def wait(*options: object) -> float:
        return min(
            seconds(lambda: subprocess.run([*SIM, *options], check=True, capture_output=True)) for _ in "abc"
        )

    plain, rows = wait(), []
    with tempfile.TemporaryDirectory() as folder:
        for example in sorted(EXAMPLES.glob("*.py")):  # nothing compiled of a controller is kept between runs
            rows.append([example.name, wait("--controller", shutil.copy(example, folder)) - plain])
    print_table(["controller", f"seconds more than {plain:.1f}"], rows)


if __name__ == "__main__":
    beside_mesa()
    after_an_edit()
