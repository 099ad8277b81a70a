"""Robots without hardware: real MicroPython processes on ptys, in one simulated world."""
