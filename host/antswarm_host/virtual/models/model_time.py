"""A board's clock: its ticks wrap at 2**30, and do so two seconds after boot."""

import time as real

import model_wire as wire

PERIOD = 1 << 30
IDLE_NAP_MS = 5
DOZE_MS = 100

_start_us = real.ticks_us() - (PERIOD - 2000) * 1000
_skipped_us = 0
_polling = False
_input = wire.watcher(0, wire.EVENTS)
_console = wire.watcher(0)


def ticks_us() -> int:
    return (real.ticks_us() - _start_us + _skipped_us) % PERIOD


def ticks_ms() -> int:
    return (real.ticks_us() - _start_us + _skipped_us) // 1000 % PERIOD


def ticks_add(ticks: int, delta: int) -> int:
    return (ticks + delta) % PERIOD


def ticks_diff(later: int, earlier: int) -> int:
    return (later - earlier + PERIOD // 2) % PERIOD - PERIOD // 2


def console_ready() -> bool:
    global _polling
    wire.run_timers()
    _polling = not wire.ready(_input)
    if not _polling:
        wire.take_events()
        _polling = not wire.ready(_console)
    return not _polling


def sleep_us(us: int) -> None:
    global _skipped_us
    if wire.setup["hurry"]:
        _skipped_us += us * wire.setup["hurry"]
        wire.run_timers()
    elif us > 50:  # a desktop cannot sleep for less
        end = real.ticks_us() + us
        while us > 0:
            wire.take_events(min((us + 999) // 1000, DOZE_MS))
            us = end - real.ticks_us()


def sleep_ms(ms: int) -> None:
    """A loop that only polls its console and radio dozes until either has news, to spare the host's CPU."""
    global _polling
    if _polling and ms < DOZE_MS and not wire.setup["hurry"]:
        _polling = False
        if wire.ready(_input, DOZE_MS if ms >= IDLE_NAP_MS else 2 * ms):
            wire.take_events()
    else:
        sleep_us(ms * 1000)


def sleep(seconds: float) -> None:
    sleep_us(int(seconds * 1000000))


def time_pulse_us(pin: object, level: int, timeout_us: int = 1000000) -> int:
    """-2 if no pulse starts in time, and -1 if it does not end in time."""
    width = wire.ask("echo", pin.number) if level else None
    if width is None or width > timeout_us:
        sleep_us(timeout_us)
        return -2 if width is None else -1
    sleep_us(width)
    return width


NAMES = ("sleep", "sleep_ms", "sleep_us", "ticks_ms", "ticks_us", "ticks_add", "ticks_diff")
