"""Optional: sharing by radio, with the pool's numbers carried in the beacon."""

from antswarm_beacon import (
    BEACON_MARKED_MEANS,
    BEACON_MEAN,
    BEACON_SCATTER,
    BEACON_SHARED,
    number_at,
    put_number,
)
from antswarm_loop import is_counting
from antswarm_pool import Pool, overhear
from antswarm_record import MARKED, OWN_AREA, POOL_AT, SHARE, SHARED_ENCOUNTERS, SHARED_ROUNDS
from antswarm_trial import Trial


def use_pool(trial: Trial) -> None:
    record, own = trial.record, trial.beacon
    pool = Pool(trial.column)
    pool.area = [record[OWN_AREA]] * trial.property_count

    def hear(beacon: "bytes | bytearray") -> None:
        count = number_at(beacon, BEACON_SHARED, 3)
        if count and is_counting(trial.current, 0, record):
            mean, scatter = number_at(beacon, BEACON_MEAN, 3), number_at(beacon, BEACON_SCATTER, 3)
            for index in range(trial.property_count):
                overhear(
                    pool,
                    index,
                    count - 1,
                    mean,
                    number_at(beacon, BEACON_MARKED_MEANS + 3 * index, 3),
                    scatter,
                )

    def tell() -> None:
        for index in range(trial.property_count):
            put_number(own, BEACON_MARKED_MEANS + 3 * index, 3, pool.marked_mean[index])
            record[MARKED + 2 * index + 1] = pool.smooth_marked[index]
        put_number(own, BEACON_SHARED, 3, pool.count[0] + 1)
        put_number(own, BEACON_MEAN, 3, pool.mean[0])
        put_number(own, BEACON_SCATTER, 3, pool.scatter[0])
        record[SHARED_ROUNDS], record[SHARED_ENCOUNTERS] = pool.smooth_rounds[0], pool.smooth_total[0]
        at = record[POOL_AT]
        record[at], record[at + 1] = pool.recent_rounds[0], pool.recent_total[0]
        record[at + 2] = pool.changes[0]

    if record[SHARE]:
        trial.pool = pool
        own.extend(bytes(9 + 3 * trial.property_count))
        trial.on_overhear.append(hear)
        trial.on_round.append(tell)
