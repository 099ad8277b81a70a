"""What a user's hooks can ask of a trial. Only the functions that they import go on the robot."""

from math import log

from antswarm_beacon import BEACON_READING, number_at, put_number
from antswarm_density import density, fraction
from antswarm_forget import Recent, remember
from antswarm_independent import independent_count
from antswarm_interval import count_bound, fraction_bound, shared_factor
from antswarm_reading import LAST_READING, Readings, add_reading
from antswarm_record import (
    ENCOUNTERS,
    FACTOR,
    MARKED,
    MILLION,
    QUANTILE,
    READINGS,
    ROUNDS,
    SATURATING,
    SENSING_AREA,
    SHARE,
    SHARE_FLOOR,
    SHARE_GAIN,
    SHARED_ENCOUNTERS,
    SHARED_ROUNDS,
    WALK,
)
from antswarm_share import SMOOTH_PARTS
from antswarm_walks import FIXED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from antswarm_trial import Trial


def rate_interval(trial: "Trial") -> "list[float] | None":
    """Encounters a round, as [estimate, low, high]. None before the first round."""
    rounds, met, _, factor, z = _evidence(trial, 0)
    if not (rounds and factor):
        return None
    return [
        density(count, rounds) for count in (met, count_bound(met, factor, -z), count_bound(met, factor, z))
    ]


def density_interval(trial: "Trial") -> "list[float] | None":
    """Robots a cell or square metre, as [estimate, low, high]. None if the trial is not calibrated."""
    rates = rate_interval(trial)
    area = trial.record[SENSING_AREA] / MILLION
    if not (rates and area):
        return None
    if trial.record[SATURATING]:
        rates = [-log(1 - rate) if rate < 1 else float("inf") for rate in rates]
    return [rate / area for rate in rates]


def fraction_interval(trial: "Trial", lane: int = 0) -> "list[float] | None":
    """The share with a property, as [estimate, low, high]. None before the first encounter."""
    _, met, marked, factor, z = _evidence(trial, lane)
    if not (met and factor) or marked > met or trial.record[SATURATING]:
        return None
    return [fraction(marked, met)] + [fraction_bound(marked, met, factor, side) for side in (-z, z)]


def _evidence(trial: "Trial", lane: int) -> "tuple[float, float, float, float, float]":
    record = trial.record
    factor = record[FACTOR] / MILLION
    rounds: float = record[ROUNDS]
    met: float = record[ENCOUNTERS]
    marked: float = record[MARKED + 2 * lane]
    if record[SHARE]:
        rounds = record[SHARED_ROUNDS] / SMOOTH_PARTS
        met = record[SHARED_ENCOUNTERS] / SMOOTH_PARTS
        marked = record[MARKED + 2 * lane + 1] / SMOOTH_PARTS
        factor = shared_factor(factor, met, record[SHARE_GAIN] / MILLION, record[SHARE_FLOOR] / MILLION)
    if record[WALK] == FIXED and rounds:
        met = independent_count(met, rounds)
        marked = independent_count(marked, rounds)
    return rounds, met, marked, factor, record[QUANTILE] / MILLION


def recent_counts(trial: "Trial", memory: int) -> Recent:
    """From now on, keep counts that fade by a factor e every `memory` rounds."""
    recent = Recent(trial.column)

    def fade() -> None:
        for lane in range(trial.lanes):
            remember(recent, trial.counts, lane, memory, trial.others, trial.marked_others[lane])

    trial.on_round.append(fade)
    return recent


def average_readings(trial: "Trial", measure: "Callable[[], int]") -> Readings:
    """From now on, send `measure()` (0 to 16383) each round, and keep and log the mean of the others'."""
    heard = Readings(trial.column)
    logged = (heard.readings, heard.reading_floor, heard.reading_rest, heard.square_floor, heard.square_rest)

    def hear_reading(beacon: "bytes | bytearray") -> None:
        reading = number_at(beacon, BEACON_READING, 2) - 1
        if 0 <= reading <= LAST_READING:
            add_reading(heard, 0, reading)

    def tell_reading() -> None:
        reading = measure()
        if not 0 <= reading <= LAST_READING:
            raise ValueError("a reading is 0 to 16383")
        put_number(trial.beacon, BEACON_READING, 2, reading + 1)
        for place in range(len(logged)):
            trial.record[READINGS + place] = logged[place][0]

    tell_reading()
    trial.on_meet.append(hear_reading)
    trial.on_round.append(tell_reading)
    return heard
