"""Every combination of the varied settings, checked before any work, and cut into pieces."""

import itertools
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from antswarm_host.log.conditions import flat_settings
from antswarm_sim.errors import BadInput
from antswarm_sim.lattice.scenario import LatticeScenario
from antswarm_sim.scenario import MAX_ROWS, Scenario, replicate_seed
from antswarm_sim.settings import input_files, make_scenario, settings_of

MAX_POINTS = 100_000
PIECE_ROWS = 25_000
PIECE_WORK = 25_000_000  # compiled robot-rounds on a lattice: about a twentieth of a second
ARENA_COST = 200
FIRMWARE_COST = 2000


@dataclass(frozen=True)
class Point:
    values: dict[str, Any]  # of the varied settings
    scenario: Scenario
    inputs: list[Path]  # the files that it reads

    @property
    def rows(self) -> int:
        return self.scenario.robots * self.scenario.replicates

    def pieces(self) -> Iterator[Scenario]:
        """Runs of consecutive replicates. They never depend on the workers, so any can resume a sweep."""
        scenario = self.scenario
        size = max(1, min(PIECE_WORK // work(scenario), PIECE_ROWS // scenario.robots))
        for first in range(0, scenario.replicates, size):
            replicates = min(size, scenario.replicates - first)
            seed = replicate_seed(scenario.seed, first)
            yield msgspec.structs.replace(scenario, seed=seed, replicates=replicates)


def work(scenario: Scenario) -> int:
    """The cost of one replicate, in the unit of `PIECE_WORK`."""
    cost = scenario.robots * scenario.total_rounds
    cost *= 1 if isinstance(scenario, LatticeScenario) else ARENA_COST
    return cost * (1 if scenario.compiled else FIRMWARE_COST)


def parse_values(text: str) -> list[str]:
    """`10,20,40`, where `1..5` stands for whole numbers. Semicolons separate values that hold commas."""
    values: list[str] = []
    for part in filter(None, map(str.strip, text.split(";" if ";" in text else ","))):
        if span := re.fullmatch(r"(\d{1,18})\.\.(\d{1,18})", part):
            numbers = range(int(span[1]), int(span[2]) + 1)
            if not 0 < len(numbers) <= MAX_POINTS - len(values):
                raise BadInput(f"{part} must run upwards, through at most {MAX_POINTS:,} values")
            values += map(str, numbers)
        else:
            values.append(part)
    return values


def combinations(vary: Mapping[str, Iterable[Any]]) -> list[dict[str, Any]]:
    axes = {plain_name(name): _listed(name, values) for name, values in vary.items()}
    if len(axes) < len(vary):
        raise BadInput("a setting is varied twice, in two spellings")
    if not axes:
        raise BadInput("name a setting to vary, such as --vary robots=50,100,200")
    if (count := math.prod(map(len, axes.values()))) > MAX_POINTS:
        raise BadInput(f"{count:,} combinations are past the limit of {MAX_POINTS:,}")
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def make_points(
    file: Path | str | None, vary: Mapping[str, Iterable[Any]], settings: Mapping[str, Any]
) -> list[Point]:
    points: dict[tuple[Any, ...], Point] = {}
    for combination in combinations(vary):
        point = _point(file, combination, settings)
        if points.setdefault(tuple(point.values.values()), point) is not point:
            raise BadInput(f"{spelt(point.values)} comes twice; give each value once")
    rows = sum(point.rows for point in points.values())
    if rows > MAX_ROWS:
        raise BadInput(f"the sweep has {rows:,} rows, past the limit of {MAX_ROWS:,}; split it in parts")
    return list(points.values())


def plain_name(name: str) -> str:
    """Capitals stay, since they may mean a controller's parameter."""
    name = name.strip().lstrip("-").replace("-", "_").removeprefix("param.")
    return name if name.isupper() else name.lower()


def spelt(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={value}" for name, value in values.items())


def _listed(name: str, values: Iterable[Any]) -> list[Any]:
    listed = parse_values(values) if isinstance(values, str) else itertools.islice(values, MAX_POINTS + 1)
    plain = [value.item() if hasattr(value, "item") else value for value in listed]
    if not plain:
        raise BadInput(f"{name} needs values to take, such as {name}=A,B,C")
    return plain


def _point(file: Path | str | None, given: dict[str, Any], settings: Mapping[str, Any]) -> Point:
    try:
        scenario = make_scenario(file, **{**settings, **given})
    except BadInput as error:
        raise BadInput(f"with {spelt(given)}: {error}") from None
    checked = dict(flat_settings(settings_of(scenario)))
    spellings = {
        name: next((n for n in (name, name.lower(), name.upper()) if n in checked), name) for name in given
    }
    if len(set(spellings.values())) < len(given):
        raise BadInput("a setting is varied twice, in two spellings")
    values = {
        spellings[name]: checked.get(spellings[name], None if v is None else str(v))
        for name, v in given.items()
    }
    return Point(values, scenario, input_files(file, **{**settings, **given}))
