"""The firmware's state as the named columns of a result."""

from typing import Any

import numpy as np

from antswarm_share import SMOOTH_PARTS
from antswarm_sim.estimates import Columns


def is_named_value(column: str) -> bool:
    """Whether a log keeps this column under its name, in place of one of its own."""
    return column.startswith("memory_")


def counters(counts: Any, shared: Any = None, quorum: Any = None) -> Columns:
    """From a `Counts`, and a `Shared` and a `Quorum` if they are in use. Arrays are not copied."""
    result = {name: getattr(counts, name) for name in ("rounds", "encounters", "marked_encounters")}
    if shared is not None and len(shared.total):
        result["shared_rounds"] = np.divide(shared.smooth_rounds, SMOOTH_PARTS)
        result["shared_encounters"] = np.divide(shared.smooth_total, SMOOTH_PARTS)
        result["shared_marked_encounters"] = np.divide(shared.smooth_marked, SMOOTH_PARTS)
    if quorum is not None and len(quorum.decision):
        result |= {"decision": quorum.decision, "decision_round": quorum.decision_round}
    return {name: np.asarray(column) for name, column in result.items()}
