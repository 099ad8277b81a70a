"""Optional: the census, with its page at the end of the beacon."""

from antswarm_beacon import BEACON_SENDER, BEACON_SEQUENCE, PAGE_BYTES, number_at
from antswarm_census import Census, age_census, hear_page, seen_bytes, tell_page
from antswarm_record import CENSUS_AT, NUMBER, ROBOTS
from antswarm_trial import Trial


def use_census(trial: Trial) -> None:
    record = trial.record
    census, seen = Census(trial.column), bytearray(seen_bytes(record[ROBOTS]))

    def hear(beacon: "bytes | bytearray") -> None:
        sender = number_at(beacon, BEACON_SENDER, 2)
        hear_page(census, 0, seen, sender, sender + beacon[BEACON_SEQUENCE], beacon)

    def end_round() -> None:
        age_census(census, 0, seen, record[NUMBER])
        record[record[CENSUS_AT]] = census.size[0]

    if record[CENSUS_AT]:
        trial.beacon.extend(bytes(1 + PAGE_BYTES))
        trial.before_beacon = lambda beacon: tell_page(
            census, 0, seen, record[NUMBER] + beacon[BEACON_SEQUENCE], beacon
        )
        trial.on_overhear.append(hear)
        trial.on_round.append(end_round)
