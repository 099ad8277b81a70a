"""Counts that fade, so that an estimate follows a swarm that changes.

Pass them to `density` and `fraction` like Algorithm 2's own: their common scale cancels.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from antswarm_types import NewColumn

FADING_PARTS = 1024


class Recent:
    def __init__(self, column: "NewColumn") -> None:
        self.rounds = column("q")
        self.encounters = column("q")
        self.marked_encounters = column("q")


def remember(recent: Recent, i: int, rounds: int, memory: int, others: int, marked_others: int) -> None:
    """Add the round just tallied, and let earlier ones fade by a factor e every `memory` rounds."""
    carry = rounds % memory  # takes every value in turn, so that the rounding evens out
    recent.rounds[i] = _faded(recent.rounds[i], memory, carry, 1)
    recent.encounters[i] = _faded(recent.encounters[i], memory, carry, others)
    recent.marked_encounters[i] = _faded(recent.marked_encounters[i], memory, carry, marked_others)


def _faded(total: int, memory: int, carry: int, count: int) -> int:
    return total - (total + carry) // memory + FADING_PARTS * count
