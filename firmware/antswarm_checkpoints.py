"""The record in flash. Two files take turns, so a power cut can spoil only the one being written.

That needs neither append nor rename, which the micro:bit lacks.
"""

from array import array

from antswarm_record import CHECK, RECORD_BYTES, SAVES, UNSAVED
from antswarm_wire import checksum

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def check_of(record: "array[int]") -> int:
    return checksum(bytes(record[SAVES:]))


class Checkpoints:
    def __init__(self, store: "Callable[[str, str], Any]") -> None:
        self.store = store
        self.record = array("i", bytes(RECORD_BYTES))
        self.older = 0
        for slot in (0, 1):
            try:
                with store("trial%d" % slot, "rb") as file:
                    data = file.read(RECORD_BYTES)
            except OSError:
                continue
            if len(data) == RECORD_BYTES:
                found = array("i", data)
                if found[CHECK] == check_of(found) and found[SAVES] > self.record[SAVES]:
                    self.record = found
                    self.older = 1 - slot

    def save(self) -> None:
        record = self.record
        record[SAVES] += 1
        record[CHECK] = check_of(record)
        try:
            with self.store("trial%d" % self.older, "wb") as file:
                file.write(bytes(record))
            self.older ^= 1
        except OSError:  # the counts are still in memory, and the host hears of it
            record[CHECK] = UNSAVED
