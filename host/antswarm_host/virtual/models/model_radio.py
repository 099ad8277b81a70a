"""The micro:bit's `radio`, after codal_port/modradio.c and drv_radio.c."""

import model_time
import model_wire as wire

NAMES = ("on", "off", "config", "send_bytes", "receive_full")
RANGES = {"length": (1, 251), "queue": (1, 254), "channel": (0, 83), "power": (0, 7), "group": (0, 255)}
HEADER_BYTES = 6

_settings = {"length": 32, "queue": 3, "channel": 7, "power": 6, "group": 0}
_pool = bytearray(0)  # taken from the heap, as on the board
_used = 0


def on() -> None:
    global _pool, _used
    _pool, _used = bytearray(_settings["queue"] * (_settings["length"] + HEADER_BYTES)), 0
    wire.listeners[:] = [hear]
    config()


def off() -> None:
    wire.listeners.clear()
    wire.tell("tune", None)


def config(**settings: int) -> None:
    for name, value in settings.items():
        if name not in RANGES:
            raise ValueError("unknown argument '%s'" % name)
        wire.within(value, RANGES[name][0], RANGES[name][1], name)
    _settings.update(settings)
    if wire.listeners and ("length" in settings or "queue" in settings):
        on()
    elif wire.listeners:
        wire.tell("tune", "nrf %(channel)d %(group)d" % _settings)


def send_bytes(packet: bytes) -> None:
    check_on()
    wire.tell("send", wire.text(packet[: _settings["length"]]), wire.setup["power_dbm"][_settings["power"]])


def hear(rssi: int, sender: bytes, payload: bytes) -> None:
    """A packet that does not fit vanishes uncounted."""
    global _used
    payload = payload[: _settings["length"]]
    end = _used + HEADER_BYTES + len(payload)
    if end <= len(_pool):
        _pool[_used], _pool[_used + 1] = len(payload), -rssi
        _pool[_used + HEADER_BYTES : end] = payload
        _used = end


def receive_full() -> "tuple | None":
    global _used
    check_on()
    wire.take_events()
    if not _used:
        return None
    pool, end = memoryview(_pool), HEADER_BYTES + _pool[0]
    received = bytes(pool[HEADER_BYTES:end]), -pool[1], model_time.ticks_us()
    pool[: _used - end] = pool[end:_used]
    _used -= end
    return received


def check_on() -> None:
    if not wire.listeners:
        raise ValueError("radio is not enabled")
