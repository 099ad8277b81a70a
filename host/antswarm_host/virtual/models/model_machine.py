"""The ESP32 and RP2 ports: `machine`, and littlefs or FAT on a flash image."""

import os
import sys
import time
from collections import namedtuple

import model_time
import model_wire as wire
import vfs
from model_timer import Periodic
from model_wire import module, setup, within

BLOCK_BYTES = 4096
BLOCKS = 352
TICK_MS = 10
COUNT_BLOCKS, MEASURE_BLOCK, ERASE_BLOCK = 4, 5, 6
ERASED = b"\xff" * BLOCK_BYTES


class Flash:
    def __init__(self, path: str) -> None:
        self.image = open(path, "r+b")

    def readblocks(self, block: int, buffer: bytearray, offset: int = 0) -> None:
        self.image.seek(block * BLOCK_BYTES + offset)
        self.image.readinto(buffer)

    def writeblocks(self, block: int, content: bytes, offset: "int | None" = None) -> None:
        if offset is None:
            for erased in range(len(content) // BLOCK_BYTES):
                self.ioctl(ERASE_BLOCK, block + erased)
        self.image.seek(block * BLOCK_BYTES + (offset or 0))
        wire.write_flash(self.image.write, content)

    def ioctl(self, request: int, block: int) -> int:
        if request == ERASE_BLOCK:
            wire.tell("flash_erase")
            self.writeblocks(block, ERASED, 0)
        return {COUNT_BLOCKS: BLOCKS, MEASURE_BLOCK: BLOCK_BYTES}.get(request, 0)


class Pin:
    IN, OUT = 1, 3
    PULL_DOWN, PULL_UP = 1, 2

    def __init__(self, number: int, mode: int = IN, pull: "int | None" = None, *, value: int = 0) -> None:
        self.number, self.mode, self.pull = number, mode, pull
        if number not in setup["pins"]:
            raise ValueError("invalid pin")
        if mode == Pin.OUT:
            if number in setup["input_only_pins"]:
                raise ValueError("pin can only be input")
            self.value(value)

    def value(self, level: object = None) -> "int | None":
        if level is None:
            return wire.level(self.number, int(self.pull == Pin.PULL_UP))
        if self.mode == Pin.OUT:
            wire.tell("pin", self.number, int(bool(level)))
        return None

    __call__ = value

    def on(self) -> None:
        self.value(1)

    def off(self) -> None:
        self.value(0)


class PWM:
    in_use = set()

    def __init__(self, pin: Pin, *, freq: int, duty_u16: int = 0) -> None:
        within(freq, 8, 40000000, "frequency")
        self.number = Pin(pin.number, Pin.OUT).number
        PWM.in_use.add(self.number)
        if len(PWM.in_use) > setup["pwm_channels"]:
            raise RuntimeError("out of PWM channels")
        self.duty_u16(duty_u16)

    def duty_u16(self, duty: int) -> None:
        wire.tell("pin", self.number, within(duty, 0, 65535, "duty") / 65535)


class Timer:
    def __init__(self, number: int) -> None:
        """Older ESP32 releases have only hardware timers, and an RP2 has none."""
        if number not in (range(2) if setup["platform"] == "esp32" else (-1,)):
            raise ValueError("Timer doesn't exist")

    def init(self, *, period: int, callback: object) -> None:
        Periodic(period, lambda: callback(self))


class ConsolePoll:
    """`select.poll`, which here watches only the console."""

    def register(self, stream: object, events: int = 1) -> None:
        self.found = ((stream, events),)

    def ipoll(self, ms: int = -1) -> tuple:
        while ms and not model_time.console_ready():
            model_time.sleep_ms(ms if ms > 0 else model_time.IDLE_NAP_MS)
            ms = min(ms, 0)
        return self.found if model_time.console_ready() else ()

    def poll(self, ms: int = -1) -> list:
        return list(self.ipoll(ms))


def sleep_in_ticks(ms: int) -> None:
    """An ESP32 rests only for whole ticks of its scheduler, and spins for what is left."""
    wire.tell("spin", min(ms, TICK_MS))
    model_time.sleep_ms(ms)


def public(source: object, *without: str) -> list:
    return [name for name in dir(source) if not name.startswith("__") and name not in without]


def mount() -> None:
    flash = Flash(setup["storage"])
    kind = vfs.VfsFat if setup["filesystem"] == "fat" else vfs.VfsLfs2
    sizes = {} if kind is vfs.VfsFat else {"progsize": 256}
    vfs.umount("/")
    try:
        vfs.mount(kind(flash, **sizes), "/")
    except OSError:
        kind.mkfs(flash, **sizes)
        vfs.mount(kind(flash, **sizes), "/")
    os.chdir("/")
    sys.path[:] = ["", "/lib"]


def install() -> None:
    for name in setup["libraries"]:
        __import__("model_" + name)
    platform, release = setup["platform"], "%d.%d.%d" % sys.implementation.version[:3]
    uname = namedtuple("uname", "sysname nodename release version machine")
    about = uname(platform, platform, release, "v%s on virtual hardware" % release, setup["machine"])
    clock = {name: getattr(model_time, name) for name in model_time.NAMES}
    if platform == "esp32":
        clock["sleep_ms"] = sleep_in_ticks
    sys.modules["utime"] = module("time", time, public(time, *clock), **clock)
    sys.modules["uos"] = module("os", os, public(os, "system", "VfsPosix"), uname=lambda: about)
    module("sys", sys, public(sys, "platform"), platform=platform)
    module("select", poll=ConsolePoll, POLLIN=1)
    module(
        "machine",
        Pin=Pin,
        PWM=PWM,
        Timer=Timer,
        time_pulse_us=model_time.time_pulse_us,
        unique_id=lambda: wire.data(setup["id"]),
        reset=lambda: wire.halt(wire.HARD_RESET),
        soft_reset=lambda: wire.halt(0),
    )
    mount()


def run_file(name: str, scope: dict) -> None:
    if name in os.listdir():
        execfile(name, scope)  # noqa: F821


def enter_repl(scope: dict) -> None:
    """MicroPython's own takes over when the boot script ends."""
