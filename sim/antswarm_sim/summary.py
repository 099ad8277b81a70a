"""A simulation in a few numbers: how close the robots came, and how often their intervals held."""

from typing import Any

import numpy as np

from antswarm_sim.counters import is_outcome
from antswarm_sim.replicates import Result
from antswarm_sim.stats.means import holds, mean_by_rounds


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
        "density": _accuracy(result, "density", result.true_density),
        "fraction": _accuracy(result, "fraction", result.true_fraction),
    }
    if named := [name for name in result.columns if is_outcome(name)]:
        summary["means"] = {name: _mean(result[name][~np.isnan(result[name])]) for name in named}
    if scenario.program:
        summary["finally_marked"] = float(result.marked.mean())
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
    rounds = result["rounds"]
    return {
        "truth": mean_by_rounds(truth, rounds),
        "mean": mean_by_rounds(value, rounds),
        "rms_error": mean_by_rounds((value - truth) ** 2, rounds) ** 0.5,
        "coverage": mean_by_rounds(holds(low, high, truth), rounds),
        "missing": int(np.isnan(value).sum()),
    }


def _mean(values: Any) -> float:
    return float(values.mean()) if values.size else float("nan")
