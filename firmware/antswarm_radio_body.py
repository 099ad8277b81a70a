"""A robot on wheels that counts the senders of loud beacons."""

from array import array

from antswarm_beacon import (
    BEACON,
    BEACON_SEQUENCE,
    COMMAND,
    HEADER_BYTES,
    agree,
    header,
    number_at,
    put_number,
    sender_of,
)
from antswarm_neighbours import (
    BEACONS_PER_ROUND,
    NEIGHBOUR_SLOTS,
    BeaconTimer,
    beacon_due,
    forget_neighbours,
    is_new_neighbour,
)
from antswarm_record import HEARD, LOST, OVERFLOWS, REJECTED, ROBOTS, ROUND_MS, SIGNAL, THRESHOLD
from antswarm_wheeled_body import WheeledBody, awake_ms

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from antswarm_hardware import Drive, Radio, Ranger
    from antswarm_trial import Trial

PACKETS_PER_PASS = 32  # a flood cannot keep the loop from its motors and commands
LONGEST_GAP = 12  # a sender unheard for more beacons than this was out of reach
SEQUENCES = 255  # they count from 1, since 0 means "never heard"


class RadioBody(WheeledBody):
    name = "radio"

    def __init__(self, drive: "Drive", ranger: "Ranger | None", radio: "Radio", key: bytes) -> None:
        super().__init__(drive, ranger)
        self.radio = radio
        self.header = header(BEACON, key)
        # Made at boot, since a small heap may have no gap for it later.
        self.neighbours: "Any" = array("h", bytes(2 * NEIGHBOUR_SLOTS))
        self.on_command: "Callable[[bytes | bytearray], bool] | None" = None

    def start(self, trial: "Trial") -> None:
        super().start(trial)
        put_number(trial.beacon, 0, HEADER_BYTES, number_at(self.header, 0, HEADER_BYTES))
        self.timer = BeaconTimer(trial.column)
        forget_neighbours(self.neighbours)
        self.sequences = bytearray(trial.record[ROBOTS])
        self.earlier_overflows = max(0, self.radio.overflows())
        trial.record[OVERFLOWS] = -1

    def poll(self, trial: "Trial | None", elapsed_ms: int) -> bool:
        over = False
        if trial:
            beacon = trial.beacon
            period_ms = trial.record[ROUND_MS] // BEACONS_PER_ROUND
            if beacon_due(self.timer, trial.generator, 0, awake_ms(trial, elapsed_ms), period_ms):
                beacon[BEACON_SEQUENCE] = beacon[BEACON_SEQUENCE] % SEQUENCES + 1
                self.radio.send(beacon)
            over = self.walk(trial, elapsed_ms)
            if over:
                trial.record[OVERFLOWS] = self.radio.overflows() - self.earlier_overflows
        for _ in range(PACKETS_PER_PASS):
            packet = self.radio.receive()
            if packet is None:
                break
            if agree(packet, self.header, 1, HEADER_BYTES) and packet[0] >> 1 == COMMAND >> 1:  # or ANSWER
                if self.on_command and packet[0] == COMMAND and self.on_command(packet):
                    break  # it may have ended the trial
            elif trial:
                self.hear(trial, packet)
        if over:
            forget_neighbours(self.neighbours)
        return over

    def hear(self, trial: "Trial", packet: "bytes | bytearray") -> None:
        record = trial.record
        sender = sender_of(packet, trial.beacon, record[ROBOTS])
        if sender < 0:
            record[REJECTED] += 1
            return
        gap = (packet[BEACON_SEQUENCE] - self.sequences[sender]) % SEQUENCES
        if self.sequences[sender] and 0 < gap <= LONGEST_GAP:
            record[LOST] += gap - 1
        self.sequences[sender] = packet[BEACON_SEQUENCE]
        record[HEARD] += 1
        record[SIGNAL] = self.radio.rssi
        if is_new_neighbour(self.neighbours, sender, self.radio.rssi, record[THRESHOLD]):
            trial.meet(packet)
