"""Two motors on an H-bridge. To reverse one, swap its first two pins in the profile."""

from machine import PWM, Pin

FULL = 65535
INAUDIBLE_HZ = 20000


def output(pin: int) -> Pin:
    return Pin(pin, Pin.OUT, value=0)


def pwm(pin: int) -> PWM:
    return PWM(output(pin), freq=INAUDIBLE_HZ, duty_u16=0)


def wake(enable: "int | None") -> None:
    if enable is not None:
        output(enable).value(1)


class Drv8833:
    def __init__(
        self, left: "tuple[int, int]", right: "tuple[int, int]", enable: "int | None" = None
    ) -> None:
        """Each motor's IN1 and IN2; `enable` is nSLEEP."""
        self.left = pwm(left[0]), pwm(left[1])
        self.right = pwm(right[0]), pwm(right[1])
        wake(enable)

    def wheels(self, left: int, right: int) -> None:
        self.motor(self.left, left)
        self.motor(self.right, right)

    def motor(self, inputs: "tuple[PWM, PWM]", percent: int) -> None:
        """Between pulses it brakes rather than coasts, which keeps low speeds steady."""
        high = FULL if percent else 0
        inputs[0].duty_u16(high - max(0, -percent) * FULL // 100)
        inputs[1].duty_u16(high - max(0, percent) * FULL // 100)


class Tb6612:
    def __init__(
        self, left: "tuple[int, int, int]", right: "tuple[int, int, int]", enable: "int | None" = None
    ) -> None:
        """Each motor's IN1, IN2 and PWM; `enable` is STBY."""
        self.left = output(left[0]), output(left[1]), pwm(left[2])
        self.right = output(right[0]), output(right[1]), pwm(right[2])
        wake(enable)

    def wheels(self, left: int, right: int) -> None:
        self.motor(self.left, left)
        self.motor(self.right, right)

    def motor(self, inputs: "tuple[Pin, Pin, PWM]", percent: int) -> None:
        inputs[0].value(percent > 0)
        inputs[1].value(percent < 0)
        inputs[2].duty_u16(abs(percent) * FULL // 100)
