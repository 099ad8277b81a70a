"""Optional: sharing on a lattice, with the totals carried at the end of the beacon."""

from antswarm_beacon import BEACON_MARKED_TOTALS, BEACON_SHARED, BEACON_TOTAL, number_at, put_number
from antswarm_record import MARKED, SHARE, SHARED_ENCOUNTERS, SHARED_ROUNDS
from antswarm_share import Shared, hear
from antswarm_trial import Trial


def use_share(trial: Trial) -> None:
    record = trial.record
    shared = Shared(trial.column)

    def hear_totals(beacon: "bytes | bytearray") -> None:
        if len(beacon) > BEACON_SHARED:  # only some neighbours' beacons have totals
            rounds, total = number_at(beacon, BEACON_SHARED, 4), number_at(beacon, BEACON_TOTAL, 4)
            for index in range(trial.property_count):
                hear(
                    shared,
                    trial.counts,
                    index,
                    rounds,
                    total,
                    number_at(beacon, BEACON_MARKED_TOTALS + 4 * index, 4),
                )

    def tell_totals() -> None:
        for index in range(trial.property_count):
            put_number(trial.beacon, BEACON_MARKED_TOTALS + 4 * index, 4, shared.marked_total[index])
            record[MARKED + 2 * index + 1] = shared.smooth_marked[index]
        put_number(trial.beacon, BEACON_SHARED, 4, trial.counts.rounds[0])
        put_number(trial.beacon, BEACON_TOTAL, 4, shared.total[0])
        record[SHARED_ROUNDS] = shared.smooth_rounds[0]
        record[SHARED_ENCOUNTERS] = shared.smooth_total[0]

    if record[SHARE]:
        trial.shared = shared
        trial.beacon += bytes(8 + 4 * trial.property_count)
        trial.on_meet.append(hear_totals)
        trial.on_round.append(tell_totals)
