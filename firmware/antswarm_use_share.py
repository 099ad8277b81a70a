"""Optional: sharing, with the totals carried at the end of the beacon."""

from antswarm_beacon import BEACON_SHARED, number_at, put_number
from antswarm_record import MARKED, SHARE, SHARED_ENCOUNTERS, SHARED_ROUNDS
from antswarm_share import Shared, hear, settle

TYPE_CHECKING = False
if TYPE_CHECKING:
    from antswarm_trial import Trial

TOTAL_AT = BEACON_SHARED + 4
MARKED_TOTALS_AT = BEACON_SHARED + 8


def use_share(trial: "Trial") -> None:
    record = trial.record
    counts = trial.counts
    shared = Shared(trial.column)

    def hear_totals(beacon: "bytes | bytearray") -> None:
        if len(beacon) == BEACON_SHARED:  # a lattice passes totals only round a ring of cell-mates
            return
        rounds = number_at(beacon, BEACON_SHARED, 4)
        total = number_at(beacon, TOTAL_AT, 4)
        for index in range(trial.property_count):
            hear(shared, counts, index, rounds, total, number_at(beacon, MARKED_TOTALS_AT + 4 * index, 4))

    def tell_totals() -> None:
        for index in range(trial.property_count):
            settle(shared, counts, index, trial.others, trial.marked_others[index])
            put_number(trial.beacon, MARKED_TOTALS_AT + 4 * index, 4, shared.marked_total[index])
            record[MARKED + 2 * index + 1] = shared.smooth_marked[index]
        put_number(trial.beacon, BEACON_SHARED, 4, counts.rounds[0])
        put_number(trial.beacon, TOTAL_AT, 4, shared.total[0])
        record[SHARED_ROUNDS] = shared.smooth_rounds[0]
        record[SHARED_ENCOUNTERS] = shared.smooth_total[0]

    if record[SHARE]:
        trial.beacon += bytes(8 + 4 * trial.property_count)
        trial.on_meet.append(hear_totals)
        trial.on_round.append(tell_totals)
