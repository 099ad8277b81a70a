"""Which code made a result, and the command that makes it again."""

import functools
import hashlib
import shlex
from importlib.metadata import version
from pathlib import Path

import msgspec

import antswarm_density
from antswarm_host.log.conditions import flat_settings
from antswarm_sim.arena.scenario import ArenaScenario
from antswarm_sim.scenario import Scenario
from antswarm_sim.settings import settings_of

ALWAYS_GIVEN = ("robots", "marked", "side", "rounds", "arena", "range", "duration")
OPTIONS = (
    *ALWAYS_GIVEN,
    "topology",
    "dims",
    "algorithm",
    "walk",
    "engine",
    "board",
    "sensor",
    "start",
    "controller",
    "fleet_seed",
)


@functools.cache
def release() -> str:
    return version("antswarm")


@functools.cache
def firmware_hash() -> str:
    """A hash of the robot logic that the simulator runs."""
    sources = sorted(Path(antswarm_density.__file__).parent.glob("antswarm_*.py"))
    return hashlib.sha256("".join(path.read_text("utf-8") for path in sources).encode()).hexdigest()[:16]


def code_version() -> str:
    return f"{release()} (firmware {firmware_hash()})"


def sim_command(scenario: Scenario) -> str:
    """The command line that runs a scenario, less its seed and replicates."""
    settings, defaults = settings_of(scenario), _defaults(type(scenario))
    if isinstance(scenario, ArenaScenario):
        deciding = {name: settings[name] for name in ("board", "round_ms")}
        implied = {k: v for k, v in scenario.with_defaults(deciding).items() if k not in deciding}
        defaults = defaults | dict(flat_settings(implied))
    defaults = defaults | (scenario.program.parameters if scenario.program else {})
    words = ["antswarm", "sim"]
    for name, value in flat_settings(settings):
        if name in ("seed", "replicates") or (value == defaults.get(name) and name not in ALWAYS_GIVEN):
            continue
        if name in ("share", "census"):
            words.append(f"--{name}")
        else:
            assign = "--param" if name.isupper() else "--set"
            words += (
                [f"--{name.replace('_', '-')}", str(value)]
                if name in OPTIONS
                else [assign, f"{name}={value}"]
            )
    return shlex.join(words)


@functools.cache
def _defaults(kind: type[Scenario]) -> dict[str, object]:
    given = {field.name: field.default for field in msgspec.structs.fields(kind) if not field.required}
    return dict(flat_settings(msgspec.to_builtins(given)))
