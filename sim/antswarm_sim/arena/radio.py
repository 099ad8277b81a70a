"""Which beacons reach whom: an ideal disc, or signal strengths with collisions and a finite queue."""

import math
from functools import cache
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from antswarm_random import Generator, choose, draw
from antswarm_sim.arena.channel import CAPTURE_DB, OWN_DBM, collides
from antswarm_sim.arena.grid import Floats, Grid, search
from antswarm_sim.arena.physics import Bodies
from antswarm_sim.arena.settings import ArenaSettings

TAIL = 3  # standard deviations of luck; a sender that would need more to be counted is out of reach
QUANTILES = 2048


class Air(NamedTuple):
    reach: float
    loss: float
    threshold: float
    at_one_metre: float
    exponent: float
    airtime_ms: float
    queue: int
    poll_ms: float
    shadowing: Floats  # equally likely values
    rssi: Floats  # of each packet in `grid.found`
    intact: NDArray[np.bool_]


def make_air(scenario: ArenaSettings, robots: int) -> Air:
    radio = scenario.radio
    luck = TAIL * math.hypot(radio.shadowing, radio.spread) + (CAPTURE_DB if not radio.shadowing else 0)
    reach = scenario.range * 10 ** (luck / (10 * radio.exponent) if scenario.sensor == "rssi" else 0)
    return Air(
        float(min(reach, 2 * scenario.layout.diameter)),
        float(radio.loss),
        scenario.threshold,
        float(radio.at_one_metre),
        float(radio.exponent),
        float(radio.airtime_ms),
        radio.queue,
        float(radio.poll_ms),
        radio.shadowing * _normal_quantiles(),
        np.zeros(robots),
        np.zeros(robots, bool),
    )


@cache
def _normal_quantiles() -> Floats:
    return np.array([NormalDist().inv_cdf((k + 0.5) / QUANTILES) for k in range(QUANTILES)])


def transmit(sent_ms: Floats, chance: Generator, senders: Any, step_ms: int) -> None:
    """Give each sender's beacon its moment in this step."""
    for i in range(len(sent_ms)):
        sent_ms[i] = 0
    for i in senders:
        sent_ms[i] = (draw(chance, i) + 1) * (step_ms / 65536)


def listeners(bodies: Bodies, air: Air, grid: Grid, chance: Generator, sender: Any) -> int:
    """List in `grid.found` the robots in the sender's disc that get its beacon."""
    count = 0
    for k in range(search(grid, bodies.x, bodies.y, sender, air.reach)):
        i = grid.found[count] = grid.found[k]
        count += bodies.alive[i] and not _lost(air, chance, i)
    return count


def receive(bodies: Bodies, air: Air, grid: Grid, chance: Generator, i: Any) -> int:
    """List in `grid.found` and `air.rssi` the beacons of this step that robot i could count."""
    if not bodies.alive[i]:
        return 0
    packets = 0
    for k in range(search(grid, bodies.x, bodies.y, i, air.reach)):
        sender = grid.found[packets] = grid.found[k]
        air.rssi[packets] = grid.found_x[k] * grid.found_x[k] + grid.found_y[k] * grid.found_y[k]
        packets += bodies.sent_ms[sender] > 0
    for k in range(packets):
        gains = bodies.sending_gain[grid.found[k]] + bodies.receiving_gain[i]
        air.rssi[k] = mean_rssi(air, air.rssi[k]) + gains + air.shadowing[choose(chance, i, QUANTILES)]
    for k in range(packets):
        air.intact[k] = air.rssi[k] >= air.threshold and _gets_through(bodies, air, grid, i, k, packets)
    count = 0
    for k in range(packets):
        if air.intact[k] and not _lost(air, chance, i):
            grid.found[count], air.rssi[count] = grid.found[k], air.rssi[k]
            count += 1
    return count


def mean_rssi(air: Air, squared_metres: float) -> float:
    return air.at_one_metre - (5 / math.log(10)) * air.exponent * np.log(squared_metres)


def _gets_through(bodies: Bodies, air: Air, grid: Grid, i: int, packet: int, packets: int) -> bool:
    sent_ms = bodies.sent_ms[grid.found[packet]]
    polled_ms = air.poll_ms * math.floor(sent_ms / air.poll_ms)
    rssi, end_ms, own_ms = air.rssi[packet], sent_ms + air.airtime_ms, bodies.sent_ms[i]
    waiting = 0
    clashes = int((own_ms > 0) & collides(rssi, sent_ms, end_ms, OWN_DBM, own_ms, own_ms + air.airtime_ms))
    for k in range(packets):
        other_ms = bodies.sent_ms[grid.found[k]]
        waiting += (polled_ms <= other_ms) & (other_ms < sent_ms)
        clashes += (k != packet) & collides(
            rssi, sent_ms, end_ms, air.rssi[k], other_ms, other_ms + air.airtime_ms
        )
    return clashes == 0 and waiting < air.queue


def _lost(air: Air, chance: Generator, i: int) -> bool:
    return air.loss > 0 and draw(chance, i) < air.loss * 65536
