"""What the linker makes. It is stored, as the cache of its work and as the key to robots' tracebacks."""

import msgspec

PART_PREFIX = "_as"


class Origin(msgspec.Struct, array_like=True):
    """The source of one line on the robot, which may hold several statements."""

    file: str
    first_line: int
    last_line: int
    function: str


class Program(msgspec.Struct):
    files: dict[str, str]
    origins: dict[str, list[Origin | None]]  # by file, then by line
    names: dict[str, str]  # short to full; attributes start with a dot
    sizes: dict[str, int]  # bytes, by source module
