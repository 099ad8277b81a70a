"""A figure, with what the page says about it."""

from typing import Any, NamedTuple

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from antswarm_host.figures import BLUE, PURPLE, VERMILION
from antswarm_host.log.records import REAL, SIMULATED, VIRTUAL
from antswarm_host.report.study import Condition

TRUTH: dict[str, Any] = {"color": "#222222", "linestyle": "--", "linewidth": 1}
KIND_STYLES = {
    SIMULATED: {"color": BLUE, "marker": "o"},
    VIRTUAL: {"color": PURPLE, "marker": "D"},
    REAL: {"color": VERMILION, "marker": "s"},
}
FEWEST_FOR_BANDS = 3  # trials; the intervals from two are so wide that they hide the data


class Chart(NamedTuple):
    name: str  # of its file
    title: str
    caption: str
    figure: Figure
    wide: bool = False


def quantity_label(condition: Condition) -> str:
    if condition.quantity == "density":
        return f"Density (robots per {condition.trial.unit})"
    return "Encounter rate (encounters per round)"


def value_label(name: str) -> str:
    entry = name.removeprefix("memory_")
    return name.replace("_", " ").capitalize() if entry == name else f"Memory “{entry}”"


def as_percent(axis: Any) -> None:
    axis.set_major_formatter(PercentFormatter(1, symbol=""))


def legend_above(axes: Any, columns: int = 3) -> None:
    """Put the legend above the axes, where it cannot cover the data."""
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=columns, borderpad=0, columnspacing=1.2)
