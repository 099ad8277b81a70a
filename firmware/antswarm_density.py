"""Algorithm 2 of Musco, Su and Lynch, with the property counts of their section 6.2:

    for each round:
        step to a random neighbour      simple_step
        c += count(position)            tally
    return c / t                        density

A robot with several properties keeps one entry of each column per property.
"""

from antswarm_random import Generator, choose

TYPE_CHECKING = False
if TYPE_CHECKING:
    from antswarm_types import NewColumn

STAY = -1  # the direction of a robot that does not move


class Counts:
    def __init__(self, column: "NewColumn") -> None:
        self.rounds = column("i")
        self.encounters = column("q")
        self.marked_encounters = column("q")


def simple_step(generator: Generator, i: int, directions: int) -> int:
    """The direction to step in: each neighbour is as likely."""
    return choose(generator, i, directions)


def tally(counts: Counts, i: int, others: int, marked_others: int) -> None:
    """End a round in which the sensor found `others` robots, `marked_others` of them with the property."""
    counts.rounds[i] += 1
    counts.encounters[i] += others
    counts.marked_encounters[i] += marked_others


def density(encounters: float, rounds: float) -> float:
    """Robots per sensing area. Given the marked encounters, it is the marked density."""
    return encounters / rounds


def fraction(marked_encounters: float, encounters: float) -> float:
    """The share of the others that have the property. Undefined before the first encounter."""
    return marked_encounters / encounters
