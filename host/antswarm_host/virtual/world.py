"""Where virtual robots are, and the air between their radios."""

import random
from collections.abc import Iterable
from itertools import repeat
from typing import Any

from antswarm_host.virtual.process import Reply

BENCH_RSSI = -60
WEAKEST_RSSI = -95


class World:
    """A bench: wheels turn in the air, all radios hear each other, and sensors read what they are set to."""

    def __init__(self) -> None:
        self.robots: list[Any] = []  # the `Hardware` of each
        self.chance = random.Random()
        self.radio_loss = 0.0
        self.gap: float | None = None  # metres ahead of every robot
        self.contact = False

    def broadcast(self, sender: int, packet: bytes, gain: int = 0) -> None:
        """`gain` is by how many dB it is stronger than a beacon."""
        source = self.robots[sender]
        for robot, signal in zip(self.robots, self.signals(sender), strict=False):
            rssi = signal + gain
            in_reach = robot is not source and robot.tuning == source.tuning and rssi >= WEAKEST_RSSI
            if in_reach and self.chance.random() >= self.radio_loss:
                robot.hear(packet, source.address, rssi)

    def signals(self, sender: int) -> Iterable[int]:
        """The RSSI of the sender's beacons at each robot."""
        return repeat(BENCH_RSSI)

    def distance(self, robot: int) -> float | None:
        return self.gap

    def touching(self, robot: int) -> bool:
        return self.contact

    def drive(self, robot: int, left: float, right: float) -> None:
        pass

    def join(self, robot: int, trial: int, seed: int, number: int, robots: int) -> None:
        pass

    def step(self, robot: int, direction: int, beacon: str, reply: Reply) -> None:
        reply([])

    def leave(self, robot: int) -> None:
        pass

    def positions(self) -> Any:
        """Rows of x and y, or None."""
