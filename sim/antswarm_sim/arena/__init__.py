"""The continuous world: bodies, walls, radios and clocks."""
