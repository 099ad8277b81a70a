"""Range checks for the arguments of public calls."""

from antswarm_sim.errors import BadInput


def check_limits(**arguments: tuple[float | None, float, float]) -> None:
    """Each keyword is (value, least, most). None passes, and NaN does not."""
    for name, (value, least, most) in arguments.items():
        if value is not None and not least <= value <= most:
            raise BadInput(f"{name.replace('_', '-')} cannot be {value}: expected {least:,} to {most:,}")
