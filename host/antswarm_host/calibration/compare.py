"""Whether logged trials agree with their simulated twin."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import stdtrit

from antswarm_host.calibration.observed import Counted, Progress, choose_trials, run_twins, with_twin
from antswarm_host.log.store import Log
from antswarm_sim.arena.calibration import Calibration

COVERAGE = 0.995  # of each measure's range, so that all three hold for 98.5% of faithful trials


@dataclass(frozen=True)
class Measure:
    name: str
    logged: float
    twin: float
    low: float  # what the twin would log, but for rare luck
    high: float
    agrees: bool


@dataclass(frozen=True)
class Comparison:
    agree: bool
    measures: list[Measure]
    trials: list[int]
    twins: int  # trials simulated


def compare(
    log: Path | str,
    trial: int | str | None = None,
    calibration: Calibration | None = None,
    *,
    progress: Progress = lambda share_done: None,
    **settings: Any,
) -> Comparison:
    """For one trial, or the latest and its replicates. `settings` change the twin's scenario."""
    with Log(log) as opened:
        trials = choose_trials(opened, trial)
        logged, twin = with_twin(opened, trials, calibration, **settings)
    twins = run_twins(twin, logged.rounds, progress)
    measures = judge(logged, twins, calibration.area_error if calibration else 0)
    return Comparison(all(m.agrees for m in measures), measures, [t.trial for t in trials], len(twins.rates))


def judge(logged: Counted, twins: Counted, area_error: float = 0) -> list[Measure]:
    """Each measure is taken once a trial, since a trial's robots are correlated."""
    measures: dict[str, Callable[[Any, Any], float]] = {
        "encounter rate": lambda rates, marked: rates.mean(),
        "spread between robots": lambda rates, marked: 3 * np.cbrt(rates).std(ddof=1) / np.cbrt(rates).mean(),
        "marked fraction": lambda rates, marked: marked.sum() / rates.sum(),
    }
    results = []
    for name, measure in measures.items():
        with np.errstate(invalid="ignore"):
            ours, theirs = (np.array(list(map(measure, c.rates, c.marked_rates))) for c in (logged, twins))
        # Cube roots make these skewed measures nearly normal, and stay finite at 0.
        ours, theirs = np.cbrt(ours[np.isfinite(ours)]), np.cbrt(theirs[np.isfinite(theirs)])
        if len(ours) and len(theirs) > 1:
            error = math.hypot(
                theirs.std(ddof=1) * math.sqrt(1 / len(ours) + 1 / len(theirs)),
                theirs.mean() * area_error / 3 * (name != "marked fraction"),
            )
            margin = stdtrit(len(theirs) - 1, (1 + COVERAGE) / 2) * error + 1e-12
            seen, middle = float(ours.mean()), float(theirs.mean())
            low, high = max(0.0, float(middle - margin)), float(middle + margin)
            results.append(Measure(name, seen**3, middle**3, low**3, high**3, low <= seen <= high))
    return results
