"""A robot's main loop, as calls of the firmware's functions.

The compiled engine has one `Mind` with an entry for every robot. The firmware engine has one for each robot.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from antswarm_density import Counts, tally
from antswarm_motion import Motion, steer
from antswarm_neighbours import BeaconTimer, beacon_due, forget_neighbours, is_new_neighbour
from antswarm_quorum import Quorum, weigh
from antswarm_random import Generator
from antswarm_share import Shared, hear, settle


class Round:
    def __init__(self, column: Callable[[str], Any]) -> None:
        self.elapsed_ms = column("i")
        self.others = column("i")
        self.marked_others = column("i")
        self.uncounted = column("i")  # rounds still to pass before counting begins


class Mind(NamedTuple):
    generator: Generator
    motion: Motion
    timer: BeaconTimer
    round: Round
    counts: Counts
    shared: Shared | None
    quorum: Quorum | None
    heard: Any  # a row a robot


class Orders(NamedTuple):
    """The trial's settings, as a robot is sent them."""

    walk: int
    run_ms: int
    half_turn_ms: int
    sight: float
    round_ms: int
    beacon_ms: int  # 0 for a robot that counts by proximity
    threshold: float
    weights: tuple[int, int, int]


def think(mind: Mind, i: int, orders: Orders, elapsed_ms: int, ahead: float) -> bool:
    """One pass of the loop, given the gap ahead. Says whether to send a beacon."""
    blocked = ahead < orders.sight
    steer(
        mind.motion, mind.generator, i, elapsed_ms, blocked, orders.walk, orders.run_ms, orders.half_turn_ms
    )
    mind.round.elapsed_ms[i] += elapsed_ms
    if mind.round.elapsed_ms[i] >= orders.round_ms:
        mind.round.elapsed_ms[i] -= orders.round_ms
        _end_round(mind, i, orders)
    if orders.beacon_ms:
        return beacon_due(mind.timer, mind.generator, i, elapsed_ms, orders.beacon_ms)
    if blocked:
        mind.round.others[i] = 1
    return False


def meet(
    mind: Mind, i: Any, orders: Orders, other: Mind, j: Any, number: Any, marked: bool, rssi: float
) -> None:
    """Robot i gets a beacon from robot `number`, whose totals are entry j of `other`."""
    if is_new_neighbour(mind.heard[i], number, rssi, orders.threshold):
        mind.round.others[i] += 1
        mind.round.marked_others[i] += marked
        if not mind.round.uncounted[i]:
            _hear_totals(mind.shared, mind.counts, i, other.shared, other.counts.rounds[j], j)


def _hear_totals(shared: Shared | None, counts: Counts, i: int, theirs: Any, rounds: int, j: int) -> None:
    if shared is not None:
        hear(shared, counts, i, rounds, theirs.total[j], theirs.marked_total[j])


def _count(
    counts: Counts,
    shared: Shared | None,
    quorum: Quorum | None,
    i: int,
    orders: Orders,
    others: int,
    marked: int,
) -> None:
    tally(counts, i, others, marked)
    if shared is not None:
        settle(shared, counts, i, others, marked)
    if quorum is not None:
        weigh(quorum, counts, i, orders.weights, others, marked)


def _end_round(mind: Mind, i: int, orders: Orders) -> None:
    others = mind.round.others[i]
    if mind.round.uncounted[i]:
        mind.round.uncounted[i] -= 1
    else:
        _count(mind.counts, mind.shared, mind.quorum, i, orders, others, mind.round.marked_others[i])
    if others:
        mind.round.others[i] = mind.round.marked_others[i] = 0
        forget_neighbours(mind.heard[i])


def local_ms(clock_rate: float, step: int, step_ms: int) -> int:
    """How long this step lasts on a robot's own clock."""
    return int(clock_rate * ((step + 1) * step_ms)) - int(clock_rate * (step * step_ms))
