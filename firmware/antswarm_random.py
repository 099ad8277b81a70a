"""The robot's own generator: sfc16, whose arithmetic stays within MicroPython's small integers.

Like all robot logic, it is plain functions over columns and an index. `column(typecode)` makes one
zeroed column: a short list on a robot, and an array with an entry for every robot in the simulator.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from antswarm_types import NewColumn

LAST_SEED = 0x3FFFFFFF
WORD = 0xFFFF


class Generator:
    def __init__(self, column: "NewColumn") -> None:
        self.a = column("H")
        self.b = column("H")
        self.c = column("H")
        self.draws = column("H")


def draw(generator: Generator, i: int) -> int:
    """Sixteen random bits."""
    b = generator.b[i]
    c = generator.c[i]
    bits = (((generator.a[i] + b) & WORD) + generator.draws[i]) & WORD  # masked twice, it compiles to 16 bits
    generator.draws[i] = (generator.draws[i] + 1) & WORD
    generator.a[i] = b ^ (b >> 5)
    generator.b[i] = c * 9 & WORD
    generator.c[i] = ((c << 6) + (c >> 10) + bits) & WORD
    return bits


def choose(generator: Generator, i: int, choices: int) -> int:
    """One of range(choices), for at most 2**14 choices."""
    return draw(generator, i) * choices >> 16


def choose_many(generator: Generator, i: int, choices: int) -> int:
    """One of range(choices), exactly evenly, for at most LAST_SEED choices."""
    while True:
        bits = draw(generator, i) >> 1 << 15 | draw(generator, i) >> 1
        choice = bits % choices
        if bits - choice <= LAST_SEED - choices + 1:
            return choice


def seed_generator(generator: Generator, i: int, seed: int, robot: int) -> None:
    """Start the stream that belongs to this trial's seed and this robot's number, both 0 to LAST_SEED."""
    generator.a[i] = seed & WORD
    generator.b[i] = seed >> 16
    generator.c[i] = robot & WORD
    generator.draws[i] = (robot >> 16) + 1
    for _ in range(20):  # until neighbouring seeds have nothing in common
        draw(generator, i)
