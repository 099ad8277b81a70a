"""A scale as the few numbers from which a robot works out its own density and intervals."""

import math

import numpy as np

import antswarm_record as place
from antswarm_sim.estimates import Scale
from antswarm_values import WHOLE_LIMIT

CURVE_RATES = (0, 0.5, 1.5, 4, 10)
NEARLY_SATURATED = 0.85


def scale_places(scale: Scale, rounds: int) -> dict[int, int]:
    """A robot interpolates between the curve's points. What is not known is 0."""
    lowest = -math.expm1(-scale.background)
    rates = np.linspace(lowest, NEARLY_SATURATED, place.KNOTS) if scale.saturating else np.array(CURVE_RATES)
    knots = np.column_stack(np.broadcast_arrays(rates, scale.factor(rounds, rates), scale.density(rates)))
    values = dict(enumerate((1000 * np.nan_to_num(knots)).ravel().tolist(), place.CURVE))
    millionths = {
        place.QUANTILE: scale.z,
        place.SHARE_GAIN: scale.share_gain,
        place.SHARE_FLOOR: scale.share_floor,
    }
    values |= {at: value * place.MILLION for at, value in millionths.items()}
    return {at: min(round(value), WHOLE_LIMIT) for at, value in values.items()}
