"""One table of a profile: a driver class and its settings, checked against the driver's own source."""

import ast
import importlib.util
import re
from pathlib import Path
from typing import Any, NamedTuple

from antswarm_sim.errors import BadInput


class Part(NamedTuple):
    module: str
    driver: str
    settings: dict[str, Any]


def read_part(name: str, table: dict[str, Any], folder: Path | None) -> Part:
    settings = dict(table)
    named = re.fullmatch(r"([A-Za-z_]\w*)\.([A-Za-z_]\w*)", str(settings.pop("driver", "")).strip(), re.ASCII)
    if not named:
        raise BadInput(f'[{name}] needs driver = "module.Class"')
    return Part(named[1], named[2], settings)
