"""The maker's own MicroPython image for the micro:bit v2, unmodified, on an emulated nRF52833."""
