"""Section 6.4: the mean of a number that the other robots' beacons carry, such as a light level.

A day's sum would outgrow MicroPython's small integers, so each sum is kept as a quotient and a remainder
by the number of readings. That is exact, for up to 2**29 readings.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from antswarm_types import Column, NewColumn

LAST_READING = 0x3FFF  # its square, plus a remainder, is still a small integer


class Readings:
    def __init__(self, column: "NewColumn") -> None:
        self.readings = column("q")
        self.reading_floor = column("q")
        self.reading_rest = column("q")
        self.square_floor = column("q")
        self.square_rest = column("q")


def add_to_mean(floor: "Column", rest: "Column", i: int, value: int, count: int) -> None:
    excess = rest[i] + value - floor[i]
    floor[i] += excess // count
    rest[i] = excess % count


def add_reading(heard: Readings, i: int, reading: int) -> None:
    """Take one neighbour's reading, from 0 to LAST_READING, once a round."""
    count = heard.readings[i] + 1
    heard.readings[i] = count
    add_to_mean(heard.reading_floor, heard.reading_rest, i, reading, count)
    add_to_mean(heard.square_floor, heard.square_rest, i, reading * reading, count)


def mean_reading(heard: Readings, i: int) -> float:
    """Undefined before the first reading."""
    return heard.reading_floor[i] + heard.reading_rest[i] / heard.readings[i]


def reading_margin(heard: Readings, i: int, factor: float, z: float) -> float:
    """Half the interval's width, given the trial's variance factor. Undefined until readings > 3 * factor."""
    count = heard.readings[i]
    floor = heard.reading_floor[i]
    part = heard.reading_rest[i] / count
    # Whole numbers cancel first, since a robot's floats have only seven digits.
    variance = (
        heard.square_floor[i] - floor * floor + heard.square_rest[i] / count - part * (2 * floor + part)
    )
    return z * (abs(variance) / (count / factor - 3)) ** 0.5  # less 3 widens z to Student's t
