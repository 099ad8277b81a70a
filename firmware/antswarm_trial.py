"""One robot's part in one trial, a round at a time. It does no input or output, and allocates nothing.

Optional modules and users' hooks join in through the `on_` lists.
"""

from antswarm_beacon import BEACON_PROPERTIES, BEACON_SENDER, BEACON_SHARED, BEACON_TRIAL, put_number
from antswarm_density import Counts, simple_step, tally
from antswarm_random import Generator, seed_generator
from antswarm_record import (
    ENCOUNTERS,
    LAST_ROUND,
    LEAD_IN,
    MARK_CHANGED,
    MARKED,
    NUMBER,
    PROPERTIES,
    PROPERTY_COUNT,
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
        self.property_count = record[PROPERTY_COUNT]  # a column has an entry for each property
        self.round = -record[LEAD_IN]
        self.generator = Generator(self.column)
        seed_generator(self.generator, 0, record[SEED], record[NUMBER])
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
        return [0] * self.property_count

    def counting(self) -> bool:
        return 0 <= self.round < self.record[LAST_ROUND]

    def has_property(self, index: int) -> bool:
        return self.record[PROPERTIES] >> index & 1 == 1

    def set_property(self, index: int, carried: bool) -> None:
        """The others see it from the next beacon on."""
        if bool(carried) != self.has_property(index):
            self.record[PROPERTIES] = self.record[PROPERTIES] ^ 1 << index | MARK_CHANGED * (index == 0)
            self.beacon[BEACON_PROPERTIES] ^= 1 << index

    def meet(self, beacon: "bytes | bytearray") -> None:
        """Count one neighbour of this round."""
        if self.counting():
            self.others += 1
            for index in range(self.property_count):
                self.marked_others[index] += beacon[BEACON_PROPERTIES] >> index & 1
            for hook in self.on_meet:
                hook(beacon)

    def end_round(self) -> None:
        record = self.record
        counts = self.counts
        if self.counting():
            for index in range(self.property_count):
                tally(counts, index, self.others, self.marked_others[index])
                record[MARKED + 2 * index] = counts.marked_encounters[index]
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
        for index in range(self.property_count):
            self.marked_others[index] = 0
