"""A sweep's results as a table of robots, and a summary of each combination."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from antswarm_host.accuracy import across_trials, measures, predicted_error
from antswarm_host.log.simulated import result_frame
from antswarm_host.sweep.grid import Point
from antswarm_host.tables import as_frame
from antswarm_sim.run import Result

ALSO_ROBOT_COLUMNS = ("marked", "rounds", "seed")


def all_rows(points: Sequence[Point], results: Sequence[Result]) -> pl.DataFrame:
    rows = pl.concat(map(result_frame, results), how="diagonal_relaxed")
    sizes = [result.marked.size for result in results]
    place = np.repeat(np.arange(len(points)), sizes)
    facts = {
        "true_density": np.array([result.scenario.true_density for result in results])[place],
        "true_fraction": np.concatenate([result.true_fraction.ravel() for result in results]),
        "seed": np.concatenate([np.repeat(result.seeds, result.scenario.robots) for result in results]),
        "point": place,
    }
    settings = _settings(points).rename(
        lambda name: f"setting_{name}" if name in ALSO_ROBOT_COLUMNS else name
    )
    return settings[place].hstack(rows).hstack(as_frame(facts))


def summarise(
    points: Sequence[Point], results: Sequence[Result], rows: pl.DataFrame, tolerance: float
) -> pl.DataFrame:
    accuracy = across_trials(rows.rename({"replicate": "trial"}), ["point"], measures(tolerance))
    truths = {
        "unit": [result.scenario.unit for result in results],
        "true_density": [result.scenario.true_density for result in results],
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
