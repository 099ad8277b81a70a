"""A sweep's results as a table of robots, and a summary of each combination."""

from collections.abc import Sequence

import numpy as np

from antswarm_host.accuracy import across_trials, measures, predicted_error
from antswarm_host.log.simulated import result_columns
from antswarm_host.sweep.grid import Point
from antswarm_sim.dataframes import as_frame, pl
from antswarm_sim.estimates import Columns
from antswarm_sim.run import Result


def all_rows(points: Sequence[Point], results: Sequence[Result]) -> pl.DataFrame:
    parts = [_columns(point, result) for point, result in enumerate(results)]
    # A data frame costs more than a small trial, so there is one for each set of columns, not each point.
    alike: dict[tuple[str, ...], list[Columns]] = {}
    for part in parts:
        alike.setdefault(tuple(part), []).append(part)
    frames = [
        as_frame({n: np.concatenate([part[n] for part in some]) for n in names})
        for names, some in alike.items()
    ]
    rows = pl.concat(frames, how="diagonal_relaxed").sort("point", maintain_order=True)
    settings = _settings(points).rename(lambda name: f"setting_{name}" if name in rows.columns else name)
    return settings[rows["point"]].hstack(rows)


def _columns(point: int, result: Result) -> Columns:
    return result_columns(result) | {
        "true_density": np.full(result.marked.size, result.scenario.true_density),
        "true_fraction": result.true_fraction.ravel(),
        "seed": np.repeat(result.seeds, result.scenario.robots),
        "point": np.full(result.marked.size, point),
    }


def summarise(
    points: Sequence[Point], results: Sequence[Result], rows: pl.DataFrame, tolerance: float
) -> pl.DataFrame:
    accuracy = across_trials(rows.rename({"replicate": "trial"}), ["point"], measures(tolerance))
    truths = {
        "unit": [result.scenario.unit for result in results],
        "true_density": [result.scenario.true_density for result in results],
        "promised_coverage": [result.scenario.confidence for result in results],
        "predicted_error": [_predicted(result) for result in results],
    }
    return _settings(points).hstack(as_frame(truths)).hstack(accuracy.drop("point"))


def _settings(points: Sequence[Point]) -> pl.DataFrame:
    return pl.DataFrame(
        {name: [point.values[name] for point in points] for name in points[0].values}, strict=False
    )


def _predicted(result: Result) -> float:
    scenario, shared = result.scenario, result.counts.get("shared_rounds")
    shared_rounds = None if shared is None else shared.mean()
    return float(predicted_error(result.scale, scenario.true_density, result["rounds"].max(), shared_rounds))
