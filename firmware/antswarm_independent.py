"""Algorithm 1: half the robots stand still and half march one way, so that no two meet twice."""

from antswarm_random import Generator, choose

STAY = -1


def independent_step(generator: Generator, i: int) -> int:
    """Drawn once, and taken every round."""
    return STAY if choose(generator, i, 2) else 0


def independent_count(encounters: float, rounds: float) -> float:
    """What Algorithm 2 would expect to count.

    Robots that start together and move alike meet in every round, which the remainder removes.
    Only the other half of the swarm can be met at all.
    """
    return 2 * (encounters % rounds)
