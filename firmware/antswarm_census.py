"""Every robot counts the swarm, also beyond its radio's reach. It needs no calibration.

`seen` has a bit for each robot that it knows of. Each beacon carries one page of that, which listeners add to
their own. At the end of an epoch they count the bits and start again, so robots that have left drop out.
"""

from antswarm_beacon import PAGE_BYTES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from antswarm_types import NewColumn

EPOCH_ROUNDS = 16  # for each so many bytes, which hold 1,056 robots:
EPOCH_BYTES = 11 * PAGE_BYTES
SHORTEST_EPOCH = 4  # a robot that joined later than this before its end has heard too little


class Census:
    def __init__(self, column: "NewColumn") -> None:
        self.epoch = column("B")
        self.age = column("i")
        self.size = column("i")  # 0 until the first epoch has ended


def seen_bytes(robots: int) -> int:
    return -(-robots // (8 * PAGE_BYTES)) * PAGE_BYTES


def tell_page(census: Census, i: int, seen: "Any", turn: int, beacon: "Any") -> None:
    """`turn` is the sender's number plus the beacon's, from which a listener knows the page too."""
    first = turn * PAGE_BYTES % len(seen)
    beacon[-1 - PAGE_BYTES] = census.epoch[i]
    for at in range(PAGE_BYTES):
        beacon[at - PAGE_BYTES] = seen[first + at]


def hear_page(census: Census, i: int, seen: "Any", sender: int, turn: int, beacon: "Any") -> None:
    """The robots keep in step by following whoever begins an epoch first."""
    ahead = beacon[-1 - PAGE_BYTES] - census.epoch[i] & 0xFF
    if ahead < 128 or not census.epoch[i] | census.size[i]:  # a newcomer follows any epoch
        if ahead:
            _begin_epoch(census, i, seen, ahead)
        note(seen, sender)
        first = turn * PAGE_BYTES % len(seen)
        for at in range(PAGE_BYTES):
            seen[first + at] |= beacon[at - PAGE_BYTES]


def age_census(census: Census, i: int, seen: "Any", number: int) -> None:
    note(seen, number)
    census.age[i] += 1
    if census.age[i] == EPOCH_ROUNDS * -(-len(seen) // EPOCH_BYTES):
        _begin_epoch(census, i, seen, 1)


def note(seen: "Any", robot: int) -> None:
    seen[(robot >> 3) % len(seen)] |= 1 << (robot & 7)


def _begin_epoch(census: Census, i: int, seen: "Any", later: int) -> None:
    size = 0
    for at in range(len(seen)):
        while seen[at]:
            seen[at] &= seen[at] - 1
            size += 1
    if census.age[i] >= SHORTEST_EPOCH:
        census.size[i] = size
    census.epoch[i], census.age[i] = census.epoch[i] + later & 0xFF, 0
