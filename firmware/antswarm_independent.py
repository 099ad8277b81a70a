"""Algorithm 1: half the robots stand still and half march one way (the FIXED walk), so no two meet twice."""


def independent_count(encounters: float, rounds: float) -> float:
    """What Algorithm 2 would expect to count.

    Robots that start together and move alike meet in every round, which the remainder removes.
    Only the other half of the swarm can be met at all.
    """
    return 2 * (encounters % rounds)
