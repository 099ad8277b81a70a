"""The micro:bit's chassis. Each keeps its last command, whatever becomes of the micro:bit."""

from machine import mem32
from microbit import i2c, sleep

ADDRESS = 0x10
WAKING_POLLS = 10
MIDDLE_SENSOR = 4
PORT_0, PORT_1 = 0x50000510, 0x50000810  # the processor's registers that show its pins' levels
CLOCK_BIT, DATA_BIT = 1 << 26, 1


def send(message: "bytes | bytearray") -> None:
    """A chassis without power may hold the bus low, and a write would then block for 11 seconds."""
    if not (mem32[PORT_0] & CLOCK_BIT and mem32[PORT_1] & DATA_BIT):
        raise OSError("switch the chassis on")
    i2c.write(ADDRESS, message)


class Chassis:
    def __init__(self, command_bytes: int = 3) -> None:
        self.command = bytearray(command_bytes)
        try:
            self.wheels(0, 0)
        except OSError:  # it is switched off, as in a dock
            pass

    def wheels(self, left: int, right: int) -> None:
        try:
            self.motor(0, left)
        finally:  # one lost command must not leave both wheels turning
            self.motor(1, right)

    def motor(self, side: int, percent: int) -> None:
        self.encode(self.command, side, percent)
        try:
            send(self.command)
        except OSError:  # motors are noisy
            send(self.command)

    def encode(self, command: bytearray, side: int, percent: int) -> None:
        raise NotImplementedError


class Maqueen(Chassis):
    def encode(self, command: bytearray, side: int, percent: int) -> None:
        command[0] = 2 * side
        command[1] = percent < 0
        command[2] = abs(percent) * 255 // 100


class MaqueenPlus(Maqueen):
    def __init__(self) -> None:
        try:
            send(b"\x49\x01")  # reset
            for _ in range(WAKING_POLLS):
                sleep(100)
                send(b"\x32")  # the length of its version, once it is awake
                if i2c.read(ADDRESS, 1)[0]:
                    break
        except OSError:
            pass
        super().__init__()

    def dark(self) -> bool:
        send(b"\x1d")  # the line sensors, a bit each
        return i2c.read(ADDRESS, 1)[0] & MIDDLE_SENSOR > 0


class Cutebot(Chassis):
    def __init__(self) -> None:
        super().__init__(4)

    def encode(self, command: bytearray, side: int, percent: int) -> None:
        command[0] = 1 + side
        command[1] = 2 if percent > 0 else 1
        command[2] = abs(percent)
