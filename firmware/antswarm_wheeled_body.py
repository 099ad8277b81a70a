"""What robots on wheels have in common: walking, avoiding walls, and rounds that go by the clock."""

from antswarm_motion import Motion, steer
from antswarm_record import HALF_TURN_MS, ROUND_MS, RUN_MS, SPEED, WALK

TYPE_CHECKING = False
if TYPE_CHECKING:
    from antswarm_hardware import Drive, Ranger
    from antswarm_trial import Trial

PING_MS = 60  # for the last echo to die away
TOO_CLOSE_MM = 100
STOP_TRIES = 3


class WheeledBody:
    # Native USB does not notice a pulled cable. Once its buffer of this size is full, a write hangs.
    unasked_bytes = 256

    def __init__(self, drive: "Drive", ranger: "Ranger | None") -> None:
        self.drive = drive
        self.ranger = ranger
        self.left = self.right = 0

    def start(self, trial: "Trial") -> None:
        self.motion = Motion(trial.column)
        self.round_ms = self.ping_ms = 0
        self.blocked = False

    def walk(self, trial: "Trial", elapsed_ms: int) -> bool:
        """True when the round is over."""
        record = trial.record
        motion = self.motion
        self.ping_ms -= elapsed_ms
        if self.ranger and self.ping_ms <= 0:
            self.ping_ms = PING_MS
            distance_mm = self.ranger.distance_mm()
            self.blocked = distance_mm is not None and distance_mm < TOO_CLOSE_MM
        steer(
            motion,
            trial.generator,
            0,
            elapsed_ms,
            self.blocked,
            record[WALK],
            record[RUN_MS],
            record[HALF_TURN_MS],
        )
        if motion.left[0] != self.left or motion.right[0] != self.right:
            self.left = motion.left[0]
            self.right = motion.right[0]
            self.drive.wheels(self.left * record[SPEED], self.right * record[SPEED])
        self.round_ms += awake_ms(trial, elapsed_ms)
        over = self.round_ms >= record[ROUND_MS]
        self.round_ms %= record[ROUND_MS]
        return over

    def stop(self) -> None:
        self.left = self.right = 0
        for _ in range(STOP_TRIES):
            try:
                return self.drive.wheels(0, 0)
            except OSError:  # a glitch on the bus, or a docked board whose chassis is switched off
                pass


def awake_ms(trial: "Trial", elapsed_ms: int) -> int:
    """A stall, such as a flash write, stretches its round. Catching up would count empty ones."""
    return min(elapsed_ms, trial.record[ROUND_MS] // 3)
