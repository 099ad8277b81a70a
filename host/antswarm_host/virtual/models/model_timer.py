"""A periodic timer whose callback interrupts the program, as one that MicroPython schedules does.

Desktop MicroPython cannot safely be interrupted while it allocates. So a callback runs where the program
calls on its hardware, and from a signal only after a whole period of computing without such a call.
"""

from array import array

import ffi
import model_time
import model_wire as wire

SIGVTALRM, ITIMER_VIRTUAL = 26, 1

_set_alarm = wire.libc.func("i", "setitimer", "iPp")
_set_handler = wire.libc.func("p", "signal", "iC")


class Periodic:
    def __init__(self, ms: int, callback: object) -> None:
        self.ms, self.callback = wire.within(ms, 1, 2**29, "period"), callback
        self.alarm = array("l", (0, 0, ms // 1000, ms % 1000 * 1000))
        self.handler = ffi.callback("v", lambda _: self.fire(), "i")
        _set_handler(SIGVTALRM, self.handler)
        self.wind()
        wire.timers.append(self.poll)

    def wind(self) -> None:
        self.since = model_time.ticks_ms()
        _set_alarm(ITIMER_VIRTUAL, self.alarm, None)

    def poll(self) -> None:
        if self.since is not None and model_time.ticks_diff(model_time.ticks_ms(), self.since) >= self.ms:
            self.fire()

    def fire(self) -> None:
        if self.since is not None:
            self.since = None  # callbacks never nest
            self.callback()
            self.wind()
