"""One lattice robot's logic as an ordinary object, to step through or to subclass."""

from antswarm_density import Counts, tally
from antswarm_quorum import Quorum, weigh
from antswarm_random import Generator, seed_generator
from antswarm_share import Shared, hear, settle
from antswarm_walks import Course, set_out, walk_step


def _one(typecode: str) -> "list[int]":
    return [0]


class Ant:
    def __init__(
        self, seed: int, number: int, walk: int, directions: int, share: bool, weights: "tuple[int, int, int]"
    ) -> None:
        self.walk = walk
        self.directions = directions
        self.weights = weights
        self.generator = Generator(_one)
        self.course = Course(_one)
        self.counts = Counts(_one)
        self.shared = Shared(_one) if share else None
        self.quorum = Quorum(_one) if any(weights) else None
        seed_generator(self.generator, 0, seed, number)
        set_out(walk, self.generator, self.course, 0, directions)

    def step(self) -> int:
        return walk_step(self.walk, self.generator, self.course, 0, self.directions)

    def meet(self, other: "Ant") -> None:
        if self.shared and other.shared:
            totals = other.shared
            hear(self.shared, self.counts, 0, other.counts.rounds[0], totals.total[0], totals.marked_total[0])

    def count(self, others: int, marked_others: int) -> None:
        tally(self.counts, 0, others, marked_others)
        if self.shared:
            settle(self.shared, self.counts, 0, others, marked_others)
        if self.quorum:
            weigh(self.quorum, self.counts, 0, self.weights, others, marked_others)
