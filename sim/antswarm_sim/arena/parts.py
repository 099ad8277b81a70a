"""What a robot is made of. Lengths are in metres."""

import math
from typing import Annotated, Literal

from msgspec import Meta, Struct

from antswarm_neighbours import BEACONS_PER_ROUND

Length = Annotated[float, Meta(ge=0.001, le=100)]
Decibels = Annotated[float, Meta(ge=0, le=10)]
Sensor = Literal["disc", "rssi", "proximity"]
Walk = Literal["simple", "lazy", "persistent", "levy"]  # in the order of the firmware's numbers


class Body(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    radius: Length = 0.045
    track: Length = 0.08  # between the wheels
    speed: Annotated[float, Meta(ge=0, le=20)] = 0.15
    run_ms: Annotated[int, Meta(ge=1, le=3_600_000)] = 3000  # of driving between turns
    avoid: Annotated[float, Meta(ge=0, le=10)] = 0.1  # the gap ahead at which its sonar turns it away
    bias: Annotated[float, Meta(ge=0, le=0.3)] = 0.02  # standard deviation of each motor's speed
    slip: Annotated[float, Meta(ge=0, le=1)] = 0.05  # the most that a wheel loses of a step
    drift_ppm: Annotated[float, Meta(ge=0, le=100_000)] = 30.0  # standard deviation of the clock's rate

    @property
    def half_turn_ms(self) -> int:
        return round(1000 * math.pi * self.track / (2 * max(self.speed, 0.001)))


class Radio(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    beacons: Annotated[int, Meta(ge=1, le=20)] = BEACONS_PER_ROUND
    loss: Annotated[float, Meta(ge=0, le=0.99)] = 0.0
    # The rest matters only to the rssi sensor.
    at_one_metre: Annotated[float, Meta(ge=-120, le=0)] = -70.0  # dBm
    exponent: Annotated[float, Meta(ge=1, le=6)] = 2.4
    shadowing: Decibels = 4.0  # standard deviation, packet to packet
    spread: Decibels = 2.0  # standard deviation, from one pair of robots to another
    airtime_ms: Annotated[float, Meta(ge=0, le=100)] = 0.3
    queue: Annotated[int, Meta(ge=1, le=10_000)] = 48  # packets that can wait for the main loop
    poll_ms: Annotated[float, Meta(ge=0.1, le=1000)] = 30.0  # how long the main loop lets them wait
