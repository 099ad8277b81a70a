"""The record: all that a robot knows of its trial, as one array of 32-bit integers."""

IDLE = 0
ARMED = 1
RUNNING = 2
RECORD_BYTES = 736
