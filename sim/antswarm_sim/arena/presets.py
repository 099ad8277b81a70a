"""Nominal sizes, speeds and sensors of the supported boards. A scenario's own settings take precedence."""

from typing import Any

_MICROBIT = {"sensor": "rssi", "range": 0.3, "radio": {"at_one_metre": -70.0}}
_ESP32 = {"sensor": "rssi", "range": 0.5, "radio": {"at_one_metre": -48.0, "airtime_ms": 0.8}}
_H_BRIDGE = {**_ESP32, "body": {"radius": 0.07, "speed": 0.2, "track": 0.12, "bias": 0.04}}

PRESETS: dict[str, dict[str, Any]] = {
    "virtual-rover": _MICROBIT,
    "microbit-maqueen": _MICROBIT,
    "microbit-maqueen-plus": {**_MICROBIT, "body": {"radius": 0.055, "track": 0.09}},
    "microbit-cutebot": {**_MICROBIT, "body": {"speed": 0.2, "bias": 0.04}},
    **{
        f"{chip}-{bridge}": _H_BRIDGE
        for chip in ("esp32", "esp32s3", "esp32c3")
        for bridge in ("drv8833", "tb6612")
    },
    "alvik": {**_ESP32, "body": {"radius": 0.055, "speed": 0.06, "track": 0.089, "bias": 0.005}},
    "pololu-3pi": {
        "sensor": "proximity",
        "range": 0.1,
        "body": {"radius": 0.048, "speed": 0.2, "track": 0.085},
    },
    "pololu-zumo": {
        "sensor": "proximity",
        "range": 0.2,
        "body": {"radius": 0.055, "track": 0.085},
    },
}
