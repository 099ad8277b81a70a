"""Drivers for a home-made robot: two continuous-rotation servos and an infrared obstacle sensor."""

from machine import PWM, Pin

PERIOD_US = 20000
STILL_US = 1500
US_PER_PERCENT = 5


class Servos:
    def __init__(self, left: int, right: int) -> None:
        """Making a drive must stop the motors. A servo that gets no pulses stands still."""
        self.left = PWM(Pin(left), freq=50, duty_u16=0)
        self.right = PWM(Pin(right), freq=50, duty_u16=0)

    def wheels(self, left: int, right: int) -> None:
        """Each from -100 to 100 percent."""
        self.left.duty_u16(duty(left))
        self.right.duty_u16(duty(-right))  # it is mounted the other way round


def duty(percent: int) -> int:
    return (STILL_US + percent * US_PER_PERCENT) * 65535 // PERIOD_US if percent else 0


class Infrared:
    def __init__(self, pin: int) -> None:
        self.output = Pin(pin, Pin.IN, Pin.PULL_UP)

    def touching(self) -> bool:
        return not self.output.value()
