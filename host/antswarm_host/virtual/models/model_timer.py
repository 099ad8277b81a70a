"""A periodic timer whose callback interrupts the program, as one that MicroPython schedules does.

A callback runs where the program calls on its hardware. For a program that only computes, a second thread
runs it. A signal handler could not: it would wait for ever for the heap's lock, if the program held that.
"""

import _thread

import model_time
import model_wire as wire

SIGINT = 2
COMPUTING_SHARE = 10  # a program that took less than one part in this of a period was waiting for something

_hold_signal = wire.libc.func("i", "sighold", "i")
_sleep_us = wire.libc.func("i", "usleep", "i")
_processor_us = wire.libc.func("l", "clock", "")


class Periodic:
    def __init__(self, ms: int, callback: object) -> None:
        self.ms, self.callback = wire.within(ms, 1, 2**29, "period"), callback
        self.since = model_time.ticks_ms()
        self.turn = _thread.allocate_lock()
        self.caller = None  # the thread that is in the callback
        self.polled = False
        wire.timers.append(self.poll)
        _thread.start_new_thread(self.watch, ())

    def poll(self) -> None:
        if self.caller != _thread.get_ident():  # callbacks never nest
            with self.turn:
                self.polled = True
                self.call_if_due()

    def watch(self) -> None:
        _hold_signal(SIGINT)  # Ctrl-C is for the program
        while True:
            self.polled, used_us, began = False, _processor_us(), model_time.ticks_ms()
            while (slept_ms := model_time.ticks_diff(model_time.ticks_ms(), began)) < self.ms:
                _sleep_us(1000 * (self.ms - slept_ms))  # collecting garbage cuts it short
            with self.turn:
                if not self.polled and _processor_us() - used_us > 1000 * self.ms // COMPUTING_SHARE:
                    self.call_if_due()

    def call_if_due(self) -> None:
        if model_time.ticks_diff(model_time.ticks_ms(), self.since) >= self.ms:
            self.caller = _thread.get_ident()
            try:
                self.callback()
            finally:
                self.caller, self.since = None, model_time.ticks_ms()
