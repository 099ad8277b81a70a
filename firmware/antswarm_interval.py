"""Confidence bounds from a robot's own counts.

Robots that have met tend to meet again, so c encounters are worth c / factor independent ones. The host
sends that variance factor with the trial. `z` is the normal quantile: negative for the lower bound,
positive for the upper. There are no branches, so whole arrays can pass through too.
"""


def positive(value: float) -> float:
    return (value + abs(value)) / 2


def count_bound(count: float, factor: float, z: float) -> float:
    """A bound on the expected count: a gamma quantile by Wilson and Hilferty's cube root."""
    shape = count / factor + (0.8 if z > 0 else 0.25)
    root = positive(1 - 1 / (9 * shape) + z / (3 * shape**0.5))
    return factor * shape * root**3 * (z > 0 or count > 0)


def fraction_bound(marked: float, count: float, factor: float, z: float) -> float:
    """A bound on the fraction, for count > 0: Wilson's score interval, widened as counts come in lumps."""
    lump = 1 + positive(factor - 6)  # a large factor means a few robots, met again and again
    share = _clipped((marked + z * lump / 8) / count)
    weight = factor / count
    pull = z * z * weight
    bound = (share + pull / 2 + z * (weight * (share * (1 - share) + pull / 4)) ** 0.5) / (1 + pull)
    return _clipped(bound + z / 1e6)  # so that rounding cannot shut out 0 or 1


def _clipped(share: float) -> float:
    return 1 - positive(1 - positive(share))


def shared_factor(factor: float, count: float, gain: float, floor: float) -> float:
    """The variance factor of a shared count: the more a robot has met, the more others it speaks for."""
    return floor + factor / (1 + gain * count)
