"""A robot on the paper's torus: each round one step, then `count(position)`."""

from antswarm_density import STAY
from antswarm_record import NUMBER, PROPERTIES, ROBOTS, ROUND_MS, SEED, TRIAL

TYPE_CHECKING = False
if TYPE_CHECKING:
    from antswarm_hardware import Lattice
    from antswarm_trial import Trial


def next_step(trial: "Trial") -> int:
    """A resting robot draws its step all the same, as the compiled engine does for all robots at once."""
    direction = trial.direction()
    return STAY if trial.control and trial.control() else direction


class LatticeBody:
    unasked_bytes = 1 << 29  # only virtual robots walk on a lattice, and far faster than a host can reply

    def __init__(self, lattice: "Lattice") -> None:
        self.lattice = lattice
        self.name = "lattice:%d" % lattice.side

    def start(self, trial: "Trial") -> None:
        record = trial.record
        self.lattice.join(record[TRIAL], record[SEED], record[NUMBER], record[ROBOTS], record[PROPERTIES])
        self.stepped = False
        self.wait_ms = 0

    def poll(self, trial: "Trial | None", elapsed_ms: int) -> bool:
        if not trial:
            return False
        self.wait_ms -= elapsed_ms
        if not self.stepped:
            if self.wait_ms > 0:
                return False
            self.wait_ms = max(0, self.wait_ms + trial.record[ROUND_MS])
            self.lattice.step(next_step(trial), trial.beacon)
        beacons = self.lattice.sense()
        self.stepped = beacons is None
        for beacon in beacons or ():
            trial.meet(beacon)
        if not self.stepped:
            trial.end_round()
        return not self.stepped

    def stop(self) -> None:
        self.lattice.leave()
