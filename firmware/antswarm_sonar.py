"""One ping of an HC-SR04, on any port."""

from time import sleep_us

from machine import time_pulse_us

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

TRIGGER_US = 10
TIMEOUT_US = 4000  # 690 mm. Nothing further matters, and the loop stands still meanwhile


def echo_mm(set_trigger: "Callable[[int], object]", echo: "Any", still_echoing: int) -> "int | None":
    if still_echoing:  # the rest of a lost echo would pass for a near obstacle
        return None
    set_trigger(1)
    sleep_us(TRIGGER_US)
    set_trigger(0)
    width_us = time_pulse_us(echo, 1, TIMEOUT_US)  # negative after a time-out
    return width_us * 50 // 291 if width_us > 0 else None
