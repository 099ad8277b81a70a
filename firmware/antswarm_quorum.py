"""Quorum sensing by Wald's sequential test, whose error rate holds although it looks every round.

The evidence is a log-likelihood ratio in integers. The host works out its weights from the threshold.
A robot that is unsure of its sensing area discounts some evidence every round, so it may never decide.
"""

from antswarm_density import Counts
from antswarm_record import WEIGHTS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from antswarm_types import NewColumn, Record

ABOVE = 1
BELOW = -1
ENOUGH = 1 << 26  # the evidence that settles the question
FURTHEST = 8 * ENOUGH  # in the other direction, which keeps it a small integer
FIRST_POOLED_DECISION = 6  # rounds; before that, a pool says too little of its own worth


class Quorum:
    def __init__(self, column: "NewColumn") -> None:
        self.drift = column("q")  # the evidence of a round, which depends on the robot's own sensing area
        self.doubt = column("q")
        self.for_above = column("q")
        self.for_below = column("q")  # negative
        self.decision = column("b")  # ABOVE, BELOW, or 0 until it is made
        self.decision_round = column("i")


def weigh(quorum: Quorum, counts: Counts, i: int, record: "Record", others: int, marked_others: int) -> None:
    """Add the round just tallied. The weights are the evidence of an encounter, and of a marked one."""
    if not quorum.decision[i]:
        evidence = quorum.drift[i] + record[WEIGHTS + 1] * others + record[WEIGHTS + 2] * marked_others
        quorum.for_above[i] = max(quorum.for_above[i] + evidence, -FURTHEST)
        quorum.for_below[i] = min(quorum.for_below[i] + evidence + quorum.doubt[i], FURTHEST)
        _decide(quorum, counts, i, quorum.for_above[i], quorum.for_below[i], ENOUGH)


def weigh_pooled(
    quorum: Quorum, counts: Counts, i: int, record: "Record", rounds: int, met: int, marked: int
) -> None:
    """Weigh afresh all that a pool is worth, which is in 128ths. The shifts keep the products small."""
    if not quorum.decision[i] and counts.rounds[i] >= FIRST_POOLED_DECISION:
        evidence = (quorum.drift[i] >> 10) * (rounds >> 3)
        evidence += (record[WEIGHTS + 1] >> 10) * (met >> 3) + (record[WEIGHTS + 2] >> 10) * (marked >> 3)
        _decide(quorum, counts, i, evidence, evidence + (quorum.doubt[i] >> 10) * (rounds >> 3), ENOUGH >> 6)


def _decide(quorum: Quorum, counts: Counts, i: int, for_above: int, for_below: int, enough: int) -> None:
    if for_above >= enough or for_below <= -enough:
        quorum.decision[i] = ABOVE if for_above >= enough else BELOW
        quorum.decision_round[i] = counts.rounds[i]
