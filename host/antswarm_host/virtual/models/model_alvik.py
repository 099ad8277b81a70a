"""Arduino's `arduino_alvik` library, version 1.1.4."""

import model_time
import model_wire as wire

MAX_RPM = 70
MILLIMETRES = {"mm": 1, "cm": 10, "m": 1000}


class Led:
    known = False  # the library ignores a colour until the base has been started

    def set_color(self, red: bool, green: bool, blue: bool) -> None:
        if self.known:
            wire.tell("light", bool(red or green or blue))


class ArduinoAlvik:
    def __init__(self) -> None:
        self.begun = False
        self.left_led = self.right_led = Led()

    @staticmethod
    def is_on() -> bool:
        return wire.ask("switched_on")

    def begin(self) -> int:
        while not self.is_on():
            print("Please turn on your Arduino Alvik!")
            model_time.sleep(1)
        print("\x1b[2K\x1b[1G \U0001f40d", end="")  # its animation, which ends no line
        self.begun = self.left_led.known = True
        return 0

    def set_wheels_speed(self, left_speed: float, right_speed: float, unit: str = "rpm") -> None:
        rpm = {"%": MAX_RPM / 100, "rpm": 1}[unit]
        wire.tell("speeds", left_speed * rpm, right_speed * rpm)

    def brake(self) -> None:
        self.set_wheels_speed(0, 0)

    def get_distance(self, unit: str = "cm") -> tuple:
        """Five zones, left to right. Each is None until the base has reported it."""
        ahead = wire.ask("distance") if self.begun else None
        return (None, None, ahead and ahead / MILLIMETRES[unit], None, None)

    def get_line_sensors(self) -> tuple:
        return (None if not self.begun else 600 if wire.level("dark") else 50,) * 3

    def get_battery_charge(self) -> object:
        return 87 if self.begun else None

    def get_touch_ok(self) -> bool:
        return self.begun and bool(wire.level("button"))


wire.module("arduino_alvik", ArduinoAlvik=ArduinoAlvik)
