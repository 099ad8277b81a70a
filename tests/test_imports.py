"""Imports point one way: protocol <- firmware <- sim <- host."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = ("protocol", "firmware", "sim", "host")
LAYER_OF = {path.stem: rank for rank, layer in enumerate(LAYERS) for path in (ROOT / layer).glob("antswarm*")}


def imported(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module.split(".")[0]


@pytest.mark.parametrize("layer", LAYERS)
def test_no_layer_imports_one_above_it(layer):
    files = list((ROOT / layer).rglob("*.py"))
    upward = [
        (file.name, name)
        for file in files
        for name in imported(file)
        if LAYER_OF.get(name, 0) > LAYERS.index(layer)
    ]
    assert files and not upward


def test_only_the_viewer_imports_pygame():
    users = {file for layer in LAYERS for file in (ROOT / layer).rglob("*.py") if "pygame" in imported(file)}
    assert users and all("viewer" in file.parts for file in users)


def test_help_loads_no_heavy_library():
    program = "import sys; from antswarm_host.cli.main import run; run(['--help']); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "antswarm_host.cli.sim" in loaded
    assert not {"numpy", "numba", "polars", "matplotlib", "pygame", "rich", "serial"} & set(loaded)
