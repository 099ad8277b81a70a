"""Sharing out a gateway's time between commands, the roll call and the order to stop."""

import math
import secrets
from collections.abc import Callable, Iterator, Sequence

from antswarm_host.trials.peer import Command
from antswarm_signature import round_keys, signature
from antswarm_wire import HELLO, READ, VERSION, encode

GAP_SECONDS = 0.010  # a command and a short answer take this long at 115,200 baud
LONG_GAP_SECONDS = 0.018  # for a long answer, or a broadcast that every robot has to check
CALL_GROUPS = (23, 7, 1, 1, 1, 1, 1, 1, 1, 1)
QUIET_SWEEPS = 2  # twenty chances for each robot: one in a million is missed at 30% loss


class Gateway:
    def __init__(self, key: bytes) -> None:
        self.keys = round_keys(key)
        self.due = -math.inf

    def signed(self, boot: int, number: int, command: Command, now: float, *, broadcast: bool) -> bytes:
        kind, *fields = command
        self.due = now + (LONG_GAP_SECONDS if broadcast or kind == READ else GAP_SECONDS)
        words = [b"%d" % word for word in (VERSION, kind, boot, number, *fields)]
        return encode(kind, boot, number, [*fields, signature(self.keys, words).decode()])


class RollCall:
    """Calls robots in groups, so that their answers do not collide, and then all at once."""

    def __init__(self, found: Callable[[], int]) -> None:
        self.number = 1 + secrets.randbelow(999_999)
        self.found = found
        self.quiet_sweeps = 0
        self.calls = self._calls(CALL_GROUPS)
        self.due = -math.inf

    @property
    def complete(self) -> bool:
        return self.quiet_sweeps >= QUIET_SWEEPS

    def _calls(self, sweep: Sequence[int]) -> Iterator[Command]:
        while True:
            for groups in sweep:
                before = self.found()
                yield from ((HELLO, groups, group) for group in range(groups))
                if self.found() > before:
                    self.quiet_sweeps = 0
                    break
            else:
                self.quiet_sweeps += 1
