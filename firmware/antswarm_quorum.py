"""Quorum sensing by Wald's sequential test, whose error rate holds although it looks every round.

The evidence is a log-likelihood ratio in integers. The host works out its weights from the threshold.
"""

from antswarm_density import Counts
from antswarm_record import WEIGHTS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from antswarm_types import NewColumn, Record

ABOVE = 1
BELOW = -1
ENOUGH = 1 << 26  # the evidence that settles the question


class Quorum:
    def __init__(self, column: "NewColumn") -> None:
        self.evidence = column("q")
        self.decision = column("b")  # ABOVE, BELOW, or 0 until it is made
        self.decision_round = column("i")


def weigh(quorum: Quorum, counts: Counts, i: int, record: "Record", others: int, marked_others: int) -> None:
    """Add the round just tallied. The weights are the evidence of a round, an encounter and a marked one."""
    if not quorum.decision[i]:
        evidence = quorum.evidence[i] + record[WEIGHTS]
        evidence += record[WEIGHTS + 1] * others + record[WEIGHTS + 2] * marked_others
        quorum.evidence[i] = evidence
        if abs(evidence) >= ENOUGH:
            quorum.decision[i] = ABOVE if evidence > 0 else BELOW
            quorum.decision_round[i] = counts.rounds[i]
