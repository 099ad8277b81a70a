"""Turns settings from a TOML file, the command line or a log into a checked scenario."""

from collections.abc import Container, Mapping
from pathlib import Path
from typing import Any

import msgspec

from antswarm_sim.arena.scenario import ArenaScenario
from antswarm_sim.controller.file import read_controller
from antswarm_sim.errors import BadInput
from antswarm_sim.lattice.scenario import LatticeScenario
from antswarm_sim.scenario import Scenario
from antswarm_sim.validation import as_number, convert, plain_key, read_toml

SCENARIOS = (LatticeScenario, ArenaScenario)
SETTINGS = {name for kind in SCENARIOS for name in kind.__struct_fields__}


def make_scenario(file: Path | str | None = None, /, **settings: Any) -> Scenario:
    """A scenario from a TOML file, keywords, or both. Keywords win; `radio.loss` names a table's key."""
    merged = _merged(file, settings)
    kind, other = SCENARIOS[::-1] if "arena" in merged else SCENARIOS
    for name in merged:
        if name in other.__struct_fields__ and name not in kind.__struct_fields__:
            raise BadInput(
                f"{name} does not apply in an arena" if "arena" in merged else f"{name} needs an arena"
            )
    return convert(kind.with_defaults(merged), kind)


def input_files(file: Path | str | None = None, /, **settings: Any) -> list[Path]:
    """Every file that `make_scenario`, or a run of that scenario, reads."""
    merged = _merged(file, settings)
    named = file, merged.get("controller"), merged.get("calibration"), merged.get("board")
    return [Path(name) for name in named if name and isinstance(name, str | Path)]


def _merged(file: Path | str | None, settings: Mapping[str, Any]) -> dict[str, Any]:
    merged = read_toml(Path(file)) if file else {}
    if file and not merged:
        raise BadInput(f"{file} holds no settings")
    controller = settings.get("controller") or merged.get("controller")
    for name, value in settings.items():
        if value is not None:
            path = plain_key(name).split(".")
            if controller and names_parameter(name, str(controller), SETTINGS):
                path = ["param", *path]
            value = as_number(_structured(value))
            if path == ["param"] and isinstance(value, Mapping):
                value = merged.get("param", {}) | {plain_key(key): one for key, one in value.items()}
            _assign(merged, path, value)
    return merged


def names_parameter(name: str, controller: str, settings: Container[str]) -> bool:
    """A controller's parameter may be given like a setting. If a setting has its name, capitals mean it."""
    name, key = name.strip(), plain_key(name)
    if "." in key or (key in settings and not name.isupper()):
        return False
    return key.upper() in read_controller(controller).parameters or (name.isupper() and key not in settings)


def settings_of(scenario: Scenario) -> dict[str, Any]:
    """Plain data from which `make_scenario(**settings)` makes the scenario again."""
    return msgspec.to_builtins(scenario)


def _structured(value: Any) -> Any:
    """Parse the text that msgspec would not: a JSON list or table."""
    if not (isinstance(value, str) and value.startswith(("[", "{"))):
        return value
    try:
        return msgspec.json.decode(value)
    except (msgspec.DecodeError, RecursionError) as error:
        raise BadInput(f"cannot read {value[:60]!r}: {error}") from None


def _assign(table: dict[str, Any], path: list[str], value: Any) -> None:
    for name in path[:-1]:
        inner = table.get(name, {})
        if not isinstance(inner, dict):
            raise BadInput(f"{name} is not a table, so {'.'.join(path)} cannot be set")
        table[name] = table = dict(inner)
    table[path[-1]] = value
