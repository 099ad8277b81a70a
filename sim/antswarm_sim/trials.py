"""The robots' own `Trial` objects, as the firmware engines make and read them."""

from collections.abc import Sequence
from copy import copy
from types import SimpleNamespace
from typing import Any

from antswarm_sim.counters import counters
from antswarm_sim.estimates import Columns
from antswarm_trial import Trial
from antswarm_use_quorum import use_quorum
from antswarm_use_share import use_share

NO_PANEL: Any = SimpleNamespace(light=lambda on: None, pressed=lambda: False)


def new_trial(record: Any, own: dict[int, int]) -> Trial:
    """`own` are the settings in which this robot differs from the rest."""
    record = copy(record)
    for place, value in own.items():
        record[place] = int(value)
    trial = Trial(record, NO_PANEL)
    use_share(trial)
    use_quorum(trial)
    return trial


def counters_of(trials: Sequence[Trial]) -> Columns:
    def side_by_side(part: str) -> SimpleNamespace | None:
        states = [vars(state) for trial in trials if (state := getattr(trial, part))]
        return (
            SimpleNamespace(**{name: [one[name][0] for one in states] for name in states[0]})
            if states
            else None
        )

    return counters(*map(side_by_side, ("counts", "shared", "quorum")))
