"""What `.importlinter` cannot check: imports among the flat device modules, and what start-up loads."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parents[1]


def imported(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module.split(".")[0]


def imports_in(folder):
    return {file.stem: set(imported(file)) for file in (ROOT / folder).glob("*.py")}


def test_device_modules_import_one_way_and_in_no_circle():
    protocol, firmware = imports_in("protocol"), imports_in("firmware")
    assert protocol and not firmware.keys() & set().union(*protocol.values())
    order = list(TopologicalSorter(protocol | firmware).static_order())  # a circle raises CycleError
    assert order.index("antswarm_density") < order.index("antswarm_robot")


def test_help_loads_no_heavy_library():
    program = "import sys; from antswarm_host.cli.main import run; run(['--help']); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "antswarm_host.cli.sim" in loaded
    assert not {"numpy", "numba", "polars", "matplotlib", "pygame", "rich", "serial"} & set(loaded)
