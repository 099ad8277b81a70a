"""Worlds for the firmware to run in, and the theory that predicts what it will count."""
