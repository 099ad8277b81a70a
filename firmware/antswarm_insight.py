"""What a user's hooks can ask of a trial. Only the functions that they import go on the robot."""

from antswarm_beacon import BEACON_READING, number_at, put_number
from antswarm_density import density, fraction
from antswarm_forget import Recent, remember
from antswarm_independent import independent_count
from antswarm_interval import count_bound, fraction_bound, shared_factor
from antswarm_reading import LAST_READING, Readings, add_reading
from antswarm_record import (
    BLIND,
    CURVE,
    ENCOUNTERS,
    KNOTS,
    MARKED,
    MILLION,
    QUANTILE,
    READINGS,
    ROUNDS,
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

FACTOR_AT = 1  # within a knot of the curve
DENSITY_AT = 2


def rate_interval(trial: "Trial") -> "list[float] | None":
    """Encounters a round, as [estimate, low, high]. None before the first round."""
    rounds, met, _, factor, z = _evidence(trial, 0)
    if not factor:
        return None
    return [
        density(count, rounds) for count in (met, count_bound(met, factor, -z), count_bound(met, factor, z))
    ]


def density_interval(trial: "Trial") -> "list[float] | None":
    """Robots a cell or square metre, as [estimate, low, high]. None if the trial is not calibrated."""
    rates = rate_interval(trial)
    if not (rates and _along_curve(trial, 1, DENSITY_AT)):
        return None
    return [_along_curve(trial, rate, DENSITY_AT) for rate in rates]


def fraction_interval(trial: "Trial", index: int = 0) -> "list[float] | None":
    """The share with a property, as [estimate, low, high]. None before the first encounter."""
    _, met, marked, factor, z = _evidence(trial, index)
    if not (met and factor) or trial.record[BLIND]:
        return None
    return [fraction(marked, met)] + [fraction_bound(marked, met, factor, side) for side in (-z, z)]


def _along_curve(trial: "Trial", rate: float, column: int) -> float:
    """What the host's curve, which has walls and crowding in it, gives for an encounter rate."""
    record = trial.record
    knot = CURVE
    while knot < CURVE + 3 * (KNOTS - 2) and record[knot + 3] < 1000 * rate:
        knot += 3
    slope = (record[knot + 3 + column] - record[knot + column]) / max(1, record[knot + 3] - record[knot])
    return max(0, record[knot + column] + slope * (1000 * rate - record[knot])) / 1000


def _evidence(trial: "Trial", index: int) -> "tuple[float, float, float, float, float]":
    record = trial.record
    rounds: float = record[ROUNDS]
    met: float = record[ENCOUNTERS]
    marked: float = record[MARKED + 2 * index]
    if record[SHARE]:
        rounds = record[SHARED_ROUNDS] / SMOOTH_PARTS
        met = record[SHARED_ENCOUNTERS] / SMOOTH_PARTS
        marked = record[MARKED + 2 * index + 1] / SMOOTH_PARTS
    if not rounds:
        return 0, 0, 0, 0, 0
    if record[WALK] == FIXED:
        met = independent_count(met, rounds)
        marked = independent_count(marked, rounds)
    factor = _along_curve(trial, density(met, rounds), FACTOR_AT)
    if record[SHARE]:
        factor = shared_factor(factor, met, record[SHARE_GAIN] / MILLION, record[SHARE_FLOOR] / MILLION)
    return rounds, met, marked, factor, record[QUANTILE] / MILLION


def recent_counts(trial: "Trial", memory: int) -> Recent:
    """From now on, keep counts that fade by a factor e every `memory` rounds."""
    recent = Recent(trial.column)

    def fade() -> None:
        for index in range(trial.property_count):
            remember(recent, trial.counts, index, memory, trial.others, trial.marked_others[index])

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
