"""What `calibrate` and `compare` share: choosing trials, and describing their simulated twin."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from antswarm_sim.errors import BadInput
from antswarm_sim.settings import read_toml

LogFile = Annotated[Path, Argument(metavar="LOG")]
Which = Annotated[
    str | None, Option(metavar="N", help="Default: the latest trial, real ones first, and its replicates.")
]
Robots = Annotated[int | None, Option(metavar="N", help="That ran, if the log does not know.")]
Arena = Annotated[str | None, Option(metavar="WIDTHxHEIGHT", help="In metres, if not as the log says.")]
ScenarioFile = Annotated[
    Path | None, Option(metavar="FILE", help="Settings for the twin, such as obstacles or the body's size.")
]


def twin_settings(scenario: Path | None, **options: Any) -> dict[str, Any]:
    settings = read_toml(scenario) if scenario else {}
    kept = {
        name: settings[name] for name in settings.keys() - {"calibration", "controller", "param", "burn_in"}
    }
    if clash := kept.keys() & {"log", "trial", "area", "camera", "evenly_spread", "progress"}:
        raise BadInput(f"unknown setting {min(clash)!r} in {scenario}")
    return kept | {name: value for name, value in options.items() if value is not None}


def named_trials(numbers: list[int]) -> str:
    return (
        f"trial {numbers[0]}"
        if len(numbers) == 1
        else f"{len(numbers)} trials, {numbers[0]} to {numbers[-1]}"
    )
