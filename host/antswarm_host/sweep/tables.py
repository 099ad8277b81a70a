"""A sweep's results as a table of robots, and a summary of each combination."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from antswarm_host.accuracy import across_trials, measures, predicted_error
from antswarm_host.sweep.grid import Point
from antswarm_sim.dataframes import as_frame, pl
from antswarm_sim.estimates import Columns, Scale, estimate
from antswarm_sim.replicates import Result
from antswarm_sim.scenario import replicate_seed
from antswarm_sim.summary import mean_by_rounds


def all_rows(points: Sequence[Point], results: Sequence[Result]) -> pl.DataFrame:
    # Estimating costs more than a small trial, so it is done once for all the points of one scale.
    alike: dict[tuple[Scale, tuple[str, ...]], list[int]] = {}
    for point, result in enumerate(results):
        alike.setdefault((result.scale, tuple(result.counts)), []).append(point)
    frames = [
        as_frame(_columns(some, [results[point] for point in some], scale))
        for (scale, _), some in alike.items()
    ]
    rows = pl.concat(frames, how="diagonal_relaxed").sort("point", maintain_order=True)
    settings = _settings(points).rename(lambda name: f"setting_{name}" if name in rows.columns else name)
    return settings[rows["point"]].hstack(rows)


def _columns(points: list[int], results: list[Result], scale: Scale) -> Columns:
    def joined(parts: Iterable[Any]) -> Any:
        return np.concatenate(list(parts), axis=None)

    def each_row(values: Any) -> Any:
        return np.repeat(values, [result.marked.size for result in results])

    scenarios = [result.scenario for result in results]
    replicate, robot = np.divmod(
        joined(np.arange(result.marked.size) for result in results), each_row([s.robots for s in scenarios])
    )
    counts = {name: joined(result.counts[name] for result in results) for name in results[0].counts}
    truths = {
        "true_density": each_row([scenario.true_density for scenario in scenarios]),
        "true_fraction": joined(result.true_fraction for result in results),
    }
    return {
        "replicate": replicate,
        "robot": robot,
        "marked": joined(result.marked for result in results),
        **counts,
        **estimate(counts, scale),
        **{name: counts.get(name, truth) for name, truth in truths.items()},  # a schedule changes them
        "seed": replicate_seed(each_row([scenario.seed for scenario in scenarios]), replicate),
        "point": each_row(points),
    }


def summarise(
    points: Sequence[Point], results: Sequence[Result], rows: pl.DataFrame, tolerance: float
) -> pl.DataFrame:
    accuracy = across_trials(rows.rename({"replicate": "trial"}), ["point"], measures(tolerance))
    truths = {
        "unit": [result.scenario.unit for result in results],
        "true_density": [_true_density(result) for result in results],
        "promised_coverage": [result.scenario.confidence for result in results],
        "predicted_error": [_predicted(result) for result in results],
    }
    return _settings(points).hstack(as_frame(truths)).hstack(accuracy.drop("point"))


def _settings(points: Sequence[Point]) -> pl.DataFrame:
    return pl.DataFrame(
        {name: [point.values[name] for point in points] for name in points[0].values}, strict=False
    )


def _true_density(result: Result) -> float:
    """Under a schedule each robot has its own, and they weigh as their estimates do."""
    own = result.counts.get("true_density")
    return result.scenario.true_density if own is None else mean_by_rounds(own, result["rounds"])


def _predicted(result: Result) -> float:
    scenario, shared = result.scenario, result.counts.get("shared_rounds")
    shared_rounds = None if shared is None else shared.mean()
    return float(predicted_error(result.scale, scenario.true_density, result["rounds"].max(), shared_rounds))
