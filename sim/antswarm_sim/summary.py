"""A simulation in a few numbers: how close the robots came, and how often their intervals held."""

from typing import Any

import numpy as np

from antswarm_sim.run import Result


def summarise(result: Result) -> dict[str, Any]:
    """Robots without an estimate are counted as `missing`. The others weigh the rounds that they counted."""
    scenario = result.scenario
    summary = {
        "robots": scenario.robots,
        "marked_robots": scenario.marked_robots,
        "replicates": scenario.replicates,
        "rounds": scenario.total_rounds,
        "seed": scenario.seed,
        "unit": scenario.unit,
        "confidence": scenario.confidence,
        "encounters": float(result["encounters"].mean()),
        "density": _accuracy(result, "density", result.counts.get("true_density", scenario.true_density)),
        "fraction": _accuracy(result, "fraction", result.true_fraction),
    }
    if "decision" in result.counts:
        decision = result["decision"]
        summary["quorum"] = {
            "above": int(np.sum(decision > 0)),
            "below": int(np.sum(decision < 0)),
            "undecided": int(np.sum(decision == 0)),
            "mean_rounds": _mean(result["decision_round"][decision != 0]),
        }
    return summary


def _accuracy(result: Result, name: str, truth: Any) -> dict[str, Any]:
    value, low, high = (result[name + part] for part in ("", "_low", "_high"))
    known, truth = ~np.isnan(value), np.broadcast_to(truth, value.shape)

    def mean(values: Any, where: Any) -> float:
        weights = result["rounds"][where]
        return float(f"{np.average(values[where], weights=weights):.14g}") if weights.any() else float("nan")

    return {
        "truth": mean(truth, ~np.isnan(truth)),
        "mean": mean(value, known),
        "rms_error": mean((value - truth) ** 2, known & ~np.isnan(truth)) ** 0.5,
        "coverage": mean((low <= truth) & ~(high < truth), ~np.isnan(low + truth)),
        "missing": int(known.size - known.sum()),
    }


def _mean(values: Any) -> float:
    return float(values.mean()) if values.size else float("nan")
