"""What stands behind a controller's rarer members. Each part runs only if the controller's file uses it.

A part has a `start_` function, which adds its fields to the robot, and may join in meetings and rounds.
"""

from antswarm_density import density
from antswarm_forget import FADING_PARTS, Recent, remember
from antswarm_independent import independent_count
from antswarm_interval import count_bound, fraction_bound, shared_factor
from antswarm_random import Generator, seed_generator
from antswarm_reading import Readings, add_reading
from antswarm_record import (
    AREA_ERROR,
    CURVE,
    KNOTS,
    MAX_PROPERTIES,
    MILLION,
    OWN_AREA,
    QUANTILE,
    SEED,
    SHARE_FLOOR,
    SHARE_GAIN,
    WALK,
)
from antswarm_share import SMOOTH_PARTS
from antswarm_walks import FIXED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from antswarm_types import Record

    Evidence = tuple[
        float, float, float, bool
    ]  # rounds, encounters, marked ones, and whether they are shared

OWN_STREAMS = 1 << 28  # a controller's draws leave the walk's alone, so trials that differ in it pair up
USUAL_RECENT_ROUNDS = 30
FACTOR_AT = 1  # within a knot of the curve
DENSITY_AT = 2


def single(typecode: str) -> "list[int]":
    return [0]


def carries(robot: "Any", index: int) -> bool:
    return robot._properties >> index & 1 == 1 if index else bool(robot.marked)


def start_memory(robot: "Any", record: "Record", file: "dict[str, Any]") -> None:
    robot.memory.update(file["MEMORY"])


def start_random(robot: "Any", record: "Record", file: "dict[str, Any]") -> None:
    robot._generator = Generator(single)
    seed_generator(robot._generator, 0, record[SEED], OWN_STREAMS + robot.number)


def start_readings(robot: "Any", record: "Record", file: "dict[str, Any]") -> None:
    robot._readings = Readings(single)


def hear_reading(robot: "Any", other: "Any") -> None:
    if other._reading:
        add_reading(robot._readings, 0, other._reading - 1)


def start_properties(robot: "Any", record: "Record", file: "dict[str, Any]") -> None:
    robot._with_property = [0] * MAX_PROPERTIES
    robot._met_with_property = [0] * MAX_PROPERTIES


def hear_properties(robot: "Any", other: "Any") -> None:
    for index in range(MAX_PROPERTIES):
        robot._met_with_property[index] += carries(other, index)


def tally_properties(robot: "Any") -> None:
    for index in range(MAX_PROPERTIES):
        robot._with_property[index] = robot._met_with_property[index]


def start_recent(robot: "Any", record: "Record", file: "dict[str, Any]") -> None:
    robot._recent = Recent(single)
    robot._recent_rounds = max(1, int(file.get("RECENT_ROUNDS", USUAL_RECENT_ROUNDS)))


def fade(robot: "Any") -> None:
    remember(robot._recent, 0, robot.rounds, robot._recent_rounds, robot.neighbours, robot.marked_neighbours)


def recent_evidence(robot: "Any") -> "Evidence":
    """Once it has filled, a fading memory is worth twice its weight in plain rounds."""
    recent = robot._recent
    worth = 2 / (2 * FADING_PARTS - recent.rounds[0] / robot._recent_rounds)
    return worth * recent.rounds[0], worth * recent.encounters[0], worth * recent.marked_encounters[0], False


def recent_rate_evidence(robot: "Any") -> "Evidence":
    if robot._pooled_rounds:
        return robot._pooled_rounds / SMOOTH_PARTS, robot._pooled_encounters / SMOOTH_PARTS, 0.0, True
    return recent_evidence(robot)


def start_scale(robot: "Any", record: "Record", file: "dict[str, Any]") -> None:
    robot._curve = list(record[CURVE : CURVE + 3 * KNOTS])
    robot._quantile = record[QUANTILE] / MILLION
    robot._share_gain = record[SHARE_GAIN] / MILLION
    robot._share_floor = record[SHARE_FLOOR] / MILLION
    robot._area = record[OWN_AREA] / 1000 or 1.0
    robot._area_error = record[AREA_ERROR] / MILLION
    robot._independent = record[WALK] == FIXED


def own_evidence(robot: "Any", marked: int) -> "Evidence":
    rounds, met = float(robot.rounds), float(robot.encounters)
    if robot._independent and rounds:
        return rounds, independent_count(met, rounds), independent_count(marked, rounds), False
    return rounds, met, float(marked), False


def evidence(robot: "Any") -> "Evidence":
    if robot._shared_rounds:
        parts = SMOOTH_PARTS
        return (
            robot._shared_rounds / parts,
            robot._shared_encounters / parts,
            robot._shared_marked / parts,
            True,
        )
    return own_evidence(robot, robot._marked_encounters)


def density_of(robot: "Any", counts: "Evidence") -> "float | None":
    if counts[0] and robot._curve[-1]:
        return _density_at(robot, counts, density(counts[1], counts[0]))
    return None


def rate_bounds(robot: "Any", counts: "Evidence", error: float) -> "tuple[float, float] | None":
    """A relative `error` beside that of counting acts like a larger variance factor."""
    factor, z = _factor(robot, counts), robot._quantile
    if factor:
        factor += error * error * counts[1]
        return count_bound(counts[1], factor, -z) / counts[0], count_bound(counts[1], factor, z) / counts[0]
    return None


def density_bounds(robot: "Any", counts: "Evidence") -> "tuple[float, float] | None":
    rates = rate_bounds(robot, counts, robot._area_error)
    if rates is not None and robot._curve[-1]:
        low, high = rates
        return _density_at(robot, counts, low), _density_at(robot, counts, high)
    return None


def fraction_bounds(robot: "Any", counts: "Evidence") -> "tuple[float, float] | None":
    _, met, marked, _ = counts
    factor, z = _factor(robot, counts), robot._quantile
    if met and factor and not robot._blind:
        return fraction_bound(marked, met, factor, -z), fraction_bound(marked, met, factor, z)
    return None


def _density_at(robot: "Any", counts: "Evidence", rate: float) -> float:
    """A pool has allowed for each robot's own sensing area already."""
    return _along_curve(robot, rate if counts[3] else rate / robot._area, DENSITY_AT)


def _factor(robot: "Any", counts: "Evidence") -> float:
    """The variance factor, or 0 if there is none."""
    rounds, met, _, shared = counts
    factor = _along_curve(robot, density(met, rounds), FACTOR_AT) if rounds else 0.0
    return shared_factor(factor, met, robot._share_gain, robot._share_floor) if shared else factor


def _along_curve(robot: "Any", rate: float, column: int) -> float:
    """What the host's curve, which has walls and crowding in it, gives for an encounter rate."""
    curve, knot = robot._curve, 0
    while knot < 3 * (KNOTS - 2) and curve[knot + 3] < 1000 * rate:
        knot += 3
    slope = (curve[knot + 3 + column] - curve[knot + column]) / max(1, curve[knot + 3] - curve[knot])
    return max(0.0, curve[knot + column] + slope * (1000 * rate - curve[knot])) / 1000
