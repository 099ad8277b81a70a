"""Which code made a result."""

import functools
import hashlib
from importlib.metadata import version
from pathlib import Path

import antswarm_density


@functools.cache
def release() -> str:
    return version("antswarm")


@functools.cache
def firmware_hash() -> str:
    """Of the robot logic that the simulator runs."""
    sources = sorted(Path(antswarm_density.__file__).parent.glob("antswarm_*.py"))
    return hashlib.sha256("".join(path.read_text("utf-8") for path in sources).encode()).hexdigest()[:16]


def code_version() -> str:
    return f"{release()} (firmware {firmware_hash()})"
