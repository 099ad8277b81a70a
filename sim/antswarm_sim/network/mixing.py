"""Chooses walks, burn-in and rounds from what the walks see.

Walks run in windows that double in length. They have mixed once two windows in a row agree with the one
before. If the estimate is then too rough, a larger group starts afresh: collisions grow with its square.
"""

import math
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from antswarm_sim.network.graphs import OutOfBudget
from antswarm_sim.network.walks import Crawl, Window

MAX_WALKS = 1_000_000
FIRST_WALKS = 128
FIRST_ROUNDS = 8
# The limits below are judgements.
MAX_GROWTH = 6  # of the group, at a time
DEGREE_SIGMAS = 2.5  # standard errors by which the mean degree may change between windows
NEARLY_ALL = 0.9  # of the estimated nodes
RARELY = 0.01  # expected misses, below which a missed node implies a bottleneck
REFUTING_SIGMAS = 4  # standard errors by which an estimate may fall short of the nodes seen
SURE_CROSSINGS = 20  # of each link, on average


def run_until_mixed(crawl: Crawl, walks: int | None, error: float, z: float, max_steps: int) -> Window | None:
    """The rounds to estimate from, or None if the budget ended before the walks had mixed."""
    best = None
    group = walks or FIRST_WALKS
    with suppress(OutOfBudget):
        while True:
            for window, mixed in _windows(crawl, group, error, z, max_steps):
                if not mixed:
                    if best and (window.burn_in >= best.burn_in or _contradicted(crawl, best)):
                        best = None
                    continue
                untried = _exit_untried(crawl, window)
                best = None if untried and _expected_misses(crawl, window) < RARELY else window
                shortfall = z * window.relative_error / math.log1p(error)
                if shortfall <= 1 and not untried:
                    return best
                larger = min(round(group * min(1.1 * shortfall, MAX_GROWTH)), MAX_WALKS)
                affordable = crawl.steps + larger * crawl.age <= max_steps
                if not walks and affordable and larger > 1.5 * group:
                    group = larger
                    break
    return best if best and not _contradicted(crawl, best) else None


def _windows(
    crawl: Crawl, walks: int, error: float, z: float, max_steps: int
) -> Iterator[tuple[Window, bool]]:
    """Yields (the rounds since mixing, True) after each window, or (that window, False) until then."""
    crawl.release(walks)
    before = _double(crawl, max_steps)
    overlap = crawl.overlap()
    steady: list[Window] = []
    while True:
        window = _double(crawl, max_steps)
        earlier_overlap, overlap = overlap, crawl.overlap()
        tolerance = min(max(error, z * window.relative_error) / 2, 0.25)
        spreading = abs(earlier_overlap - overlap) > tolerance * overlap and window.collisions.any()
        steady = [] if spreading or _degrees_drift(before, window) else [*steady, window]
        pooled = sum(steady[2:], steady[1]) if len(steady) > 1 else None
        if pooled and _contradicted(crawl, pooled):
            steady, pooled = [], None
        yield pooled or window, pooled is not None
        before = window


def _double(crawl: Crawl, max_steps: int) -> Window:
    rounds = crawl.age or FIRST_ROUNDS
    if crawl.steps + rounds * len(crawl.at) > max_steps:
        raise OutOfBudget
    return crawl.run(rounds)


def _degrees_drift(before: Window, after: Window) -> bool:
    change = after.inverse_degrees / after.rounds - before.inverse_degrees / before.rounds
    rounding = 1e-6 / after.mean_degree  # on a regular graph, only rounding differs
    return bool(abs(change.mean()) > DEGREE_SIGMAS * change.std() / math.sqrt(len(change)) + rounding)


def _contradicted(crawl: Crawl, window: Window) -> bool:
    """The walks have seen far more nodes than they estimate, or missed one that mixed walks would visit."""
    graph = crawl.graph
    missed = graph.queries < graph.seen and window.walks * window.rounds > SURE_CROSSINGS * graph.link_ends
    return missed or far_too_low(window, graph.seen)


def far_too_low(window: Window, nodes: int) -> bool:
    """Whether chance cannot explain the shortfall. A stricter test would bias towards the nodes seen."""
    return nodes > window.nodes * math.exp(REFUTING_SIGMAS * window.relative_error)


def _exit_untried(crawl: Crawl, window: Window) -> bool:
    """With nearly every node queried, more steps cost few queries, and the rest may hide a bottleneck."""
    return NEARLY_ALL * window.nodes <= crawl.graph.queries < crawl.graph.seen


def _expected_misses(crawl: Crawl, window: Window) -> float:
    """How many nodes like the visited ones the walks should miss. Near 0, a miss implies a bottleneck."""
    crossings = window.walks * window.rounds / crawl.graph.link_ends
    return float(np.exp(-crossings * crawl.graph.links.degree[crawl.visited]).sum())
