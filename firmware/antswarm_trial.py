"""One robot's part in one trial, a round at a time. It does no input or output, and allocates nothing.

Optional modules and users' hooks join in through the `on_` lists.
"""

from antswarm_beacon import BEACON_PROPERTIES, BEACON_SENDER, BEACON_SHARED, BEACON_TRIAL, put_number
from antswarm_density import Counts, simple_step, tally
from antswarm_random import Generator, sow
from antswarm_record import (
    ENCOUNTERS,
    LANES,
    LAST_ROUND,
    LEAD_IN,
    MARK_CHANGED,
    MARKED,
    NUMBER,
    PROPERTIES,
    ROUNDS,
    SAMPLE_EVERY,
    SAMPLE_FROM,
    SAMPLE_WIDTH,
    SEED,
    SERIES,
    TRIAL,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, MutableSequence

    from antswarm_hardware import Panel

DIRECTIONS = 4


class Trial:
    def __init__(self, record: "MutableSequence[int]", panel: "Panel") -> None:
        self.record = record
        self.panel = panel
        self.lanes = record[LANES]  # a column has an entry for each property
        self.round = -record[LEAD_IN]
        self.generator = Generator(self.column)
        sow(self.generator, 0, record[SEED], record[NUMBER])
        self.counts = Counts(self.column)
        self.sampled = [0] * record[SAMPLE_WIDTH]
        self.others = 0  # met in this round
        self.marked_others = self.column("i")
        self.direction: "Callable[[], int]" = lambda: simple_step(self.generator, 0, DIRECTIONS)
        self.on_poll: "list[Callable[[], None]]" = []
        self.on_meet: "list[Callable[[bytes | bytearray], None]]" = []
        self.on_round: "list[Callable[[], None]]" = []
        self.on_decision: "list[Callable[[bool], None]]" = []
        self.beacon = bytearray(BEACON_SHARED)
        put_number(self.beacon, BEACON_TRIAL, 3, record[TRIAL])
        put_number(self.beacon, BEACON_SENDER, 2, record[NUMBER])
        self.beacon[BEACON_PROPERTIES] = record[PROPERTIES] & 0xFF

    def column(self, typecode: str) -> "list[int]":
        return [0] * self.lanes

    def counting(self) -> bool:
        return 0 <= self.round < self.record[LAST_ROUND]

    def has_property(self, lane: int) -> bool:
        return self.record[PROPERTIES] >> lane & 1 == 1

    def set_property(self, lane: int, carried: bool) -> None:
        """The others see it from the next beacon on."""
        if bool(carried) != self.has_property(lane):
            self.record[PROPERTIES] = self.record[PROPERTIES] ^ 1 << lane | MARK_CHANGED * (lane == 0)
            self.beacon[BEACON_PROPERTIES] ^= 1 << lane

    def meet(self, beacon: "bytes | bytearray") -> None:
        """Count one neighbour of this round."""
        if self.counting():
            self.others += 1
            for lane in range(self.lanes):
                self.marked_others[lane] += beacon[BEACON_PROPERTIES] >> lane & 1
            for hook in self.on_meet:
                hook(beacon)

    def end_round(self) -> None:
        record = self.record
        counts = self.counts
        if self.counting():
            for lane in range(self.lanes):
                tally(counts, lane, self.others, self.marked_others[lane])
                record[MARKED + 2 * lane] = counts.marked_encounters[lane]
            record[ENCOUNTERS] = counts.encounters[0]
            record[ROUNDS] = rounds = counts.rounds[0]
            for hook in self.on_round:
                hook()
            if rounds % record[SAMPLE_EVERY] == 0:
                width = record[SAMPLE_WIDTH]
                sample = SERIES + (rounds // record[SAMPLE_EVERY] - 1) * width
                for place in range(width):
                    total = record[record[SAMPLE_FROM] + place]
                    record[sample + place] = total - self.sampled[place]
                    self.sampled[place] = total
        self.round += 1
        self.others = 0
        for lane in range(self.lanes):
            self.marked_others[lane] = 0
