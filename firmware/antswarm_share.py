"""Sharing on a lattice: robots that meet even out their totals, so that each comes to speak for many.

What one robot gains the other loses, and all rounding is towards zero, so no bias creeps in. Algorithm 2's
own counts are left alone. Each round: `hear` every neighbour's totals, `tally`, then `settle`.
"""

from antswarm_density import Counts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from antswarm_types import NewColumn

PARTS = 16  # totals are in sixteenths of an encounter
SMOOTH_PARTS = 128  # and smoothed ones in 128ths
LARGEST_GAP = 128  # a faulty neighbour moves a total by at most half of this, or more in a dense crowd
PLAUSIBLE = 400  # totals further apart than the root of this times their sum are not believed


class Shared:
    def __init__(self, column: "NewColumn") -> None:
        # What a robot tells its neighbours, together with its rounds.
        self.total = column("q")
        self.marked_total = column("q")
        # This round's neighbours, and by how much their totals lead ours.
        self.heard = column("i")
        self.lead = column("i")
        self.marked_lead = column("i")
        # What estimates are made from: an average over past rounds, which spans many neighbours.
        self.smooth_rounds = column("q")
        self.smooth_total = column("q")
        self.smooth_marked = column("q")
        self.smooth_due = column("i")


def hear(shared: Shared, counts: Counts, i: int, rounds: int, total: int, marked_total: int) -> None:
    """Note one neighbour's totals. If one of the two joined late, both are compared over its rounds."""
    own_rounds = counts.rounds[i]
    theirs = _over_fewer(total, rounds, own_rounds)
    ours = _over_fewer(shared.total[i], own_rounds, rounds)
    gap = abs(theirs - ours)
    if gap <= LARGEST_GAP or gap // PLAUSIBLE <= (theirs + ours) // gap:
        limit = LARGEST_GAP + (
            2 * min(theirs, ours) // (min(rounds, own_rounds) + 1) if gap > LARGEST_GAP else 0
        )
        shared.heard[i] += 1
        shared.lead[i] += _limited(theirs - ours, limit)
        theirs = _over_fewer(marked_total, rounds, own_rounds)
        shared.marked_lead[i] += _limited(
            theirs - _over_fewer(shared.marked_total[i], own_rounds, rounds), limit
        )


def settle(shared: Shared, counts: Counts, i: int, others: int, marked_others: int) -> None:
    """Move to the mean of the totals heard, then add this round's count."""
    if shared.heard[i] or others:
        robots = shared.heard[i] + 1
        shared.total[i] += _part(shared.lead[i], robots) + PARTS * others
        shared.marked_total[i] += _part(shared.marked_lead[i], robots) + PARTS * marked_others
        shared.heard[i] = shared.lead[i] = shared.marked_lead[i] = 0
    rounds = counts.rounds[i]
    if rounds > shared.smooth_due[i]:
        shared.smooth_due[i] = rounds + rounds // 25
        shared.smooth_rounds[i] = _smoothed(shared.smooth_rounds[i], PARTS * rounds)
        shared.smooth_total[i] = _smoothed(shared.smooth_total[i], shared.total[i])
        marked = min(shared.marked_total[i], shared.total[i])
        shared.smooth_marked[i] = _smoothed(shared.smooth_marked[i], marked)


def _smoothed(average: int, value: int) -> int:
    return average + value - (average + 4 >> 3)


def _limited(gap: int, limit: int) -> int:
    return max(-limit, min(gap, limit))


def _part(amount: int, robots: int) -> int:
    part = abs(amount) // robots
    return part if amount > 0 else -part


def _over_fewer(total: int, rounds: int, other_rounds: int) -> int:
    """total x other_rounds / rounds if that is less; bit by bit, to stay within small integers."""
    if rounds <= other_rounds:
        return total
    result = remainder = 0
    for bit in range(29, -1, -1):
        remainder = 2 * remainder + (total >> bit & 1) * other_rounds
        result = 2 * result + remainder // rounds
        remainder %= rounds
    return result
