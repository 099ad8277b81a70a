"""Turns settings from a TOML file, the command line or a log into a checked scenario."""

import difflib
import re
import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from antswarm_sim.arena.scenario import ArenaScenario
from antswarm_sim.errors import BadInput
from antswarm_sim.lattice.scenario import LatticeScenario
from antswarm_sim.limits import read_small_text
from antswarm_sim.scenario import Scenario

SCENARIOS = (LatticeScenario, ArenaScenario)

T = TypeVar("T")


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
    named = file, merged.get("controller"), merged.get("calibration")
    return [Path(name) for name in named if name and isinstance(name, str | Path)]


def _merged(file: Path | str | None, settings: Mapping[str, Any]) -> dict[str, Any]:
    merged = read_toml(Path(file)) if file else {}
    if file and not merged:
        raise BadInput(f"{file} holds no settings")
    for name, value in settings.items():
        if value is not None:
            _assign(merged, _plain_key(name).split("."), _structured(value))
    return merged


def settings_of(scenario: Scenario) -> dict[str, Any]:
    """Plain data from which `make_scenario(**settings)` makes the scenario again."""
    return msgspec.to_builtins(scenario)


def read_toml(path: Path) -> dict[str, Any]:
    """A user's TOML file, its keys in lower case and with underscores."""
    try:
        return _plain_keys(tomllib.loads(read_small_text(path)))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise BadInput(f"{path} is not valid TOML: {error}") from None


def convert(settings: Mapping[str, Any], kind: type[T]) -> T:
    """Check settings against a msgspec type. Numbers may be given as text, and choices in any case."""
    words = _choices(kind)  # type: ignore[arg-type]
    settings = {k: v.strip().lower() if k in words and isinstance(v, str) else v for k, v in settings.items()}
    try:
        return msgspec.convert(settings, kind, strict=False)
    except msgspec.ValidationError as error:
        raise BadInput(_explain(str(error), settings, kind)) from None


@cache
def _choices(kind: type) -> set[str]:
    fields = getattr(msgspec.inspect.type_info(kind), "fields", ())
    return {field.name for field in fields if isinstance(bare_type(field.type), msgspec.inspect.LiteralType)}


def _explain(message: str, settings: Any, kind: Any) -> str:
    problem, _, where = message.partition(" - at `$.")
    where = where.rstrip("`")
    value, info = settings, msgspec.inspect.type_info(kind)
    for part in re.findall(r"\w+", where):
        value = value[int(part)] if isinstance(value, list | tuple) else value.get(part)
        info = _member(info, part)
    if unknown := re.search(r"unknown field `(.*)`", problem):
        names = [field.name for field in getattr(info, "fields", ())]
        hint = "".join(f"; did you mean {name}?" for name in difflib.get_close_matches(unknown[1], names, 1))
        return f"unknown setting {unknown[1]!r}{where and ' in ' + where}{hint}"
    if not where or isinstance(value, dict):
        return f"{where}: {problem}" if where else problem
    if choices := getattr(info, "values", None):
        problem = f"Expected one of {', '.join(map(str, choices))}"
    problem = re.sub(r"`| \| null|, got `str`", "", problem)
    return f"{where} cannot be {value!r}: {problem[0].lower()}{problem[1:]}"


def _member(info: Any, part: str) -> Any:
    fields = {field.name: field.type for field in getattr(info, "fields", ())}
    return bare_type(fields.get(part) or getattr(info, "item_type", None))


def bare_type(info: Any) -> Any:
    """A msgspec type description without its metadata and its `| None`."""
    info = getattr(info, "types", (info,))[0]
    return info.type if isinstance(info, msgspec.inspect.Metadata) else info


def _structured(value: Any) -> Any:
    """What msgspec would not read from a command line: a number like .5, and a JSON list or table."""
    if isinstance(value, str) and re.fullmatch(r"[+-]?(\.\d+|\d+\.)", value):
        return float(value)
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


def _plain_key(key: str) -> str:
    return key.strip().lower().replace("-", "_")


def _plain_keys(value: Any) -> Any:
    if isinstance(value, list):
        return [_plain_keys(item) for item in value]
    if not isinstance(value, dict):
        return value
    plain = {_plain_key(key): _plain_keys(item) for key, item in value.items()}
    if len(plain) < len(value):
        raise BadInput(f"a setting is given twice, in two spellings, among: {', '.join(value)}")
    return plain
