"""Imported afresh for each module that a model makes: MicroPython has no other way to make one."""
