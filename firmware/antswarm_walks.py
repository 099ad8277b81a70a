"""Other lattice walks. Each looks at nothing but the generator, so estimates stay unbiased."""

from antswarm_density import STAY, simple_step
from antswarm_random import Generator, choose, draw

TYPE_CHECKING = False
if TYPE_CHECKING:
    from antswarm_types import NewColumn

WALKS = ("simple", "lazy", "persistent", "levy")  # by their numbers, on a lattice and on wheels
SIMPLE = 0
LAZY = 1  # rests one round in five, which lets robots on cells of opposite colour meet
PERSISTENT = 2  # keeps its heading three rounds in four, which leaves a met robot behind sooner
LEVY = 3  # a run reaches length n with probability about 1 / n
FIXED = -1  # never changes its heading: Algorithm 1

LONGEST_RUN = 64
# How many times faster than the simple walk each that keeps a heading spreads: E[run^2] / E[run].
SPREAD = {"persistent": 7.0, "levy": 25.982068}


class Course:
    def __init__(self, column: "NewColumn") -> None:
        self.heading = column("h")
        self.run_left = column("h")


def walk_step(walk: int, generator: Generator, course: Course, i: int, directions: int) -> int:
    """The direction to step in, or STAY."""
    if walk == SIMPLE:
        return simple_step(generator, i, directions)
    if walk == LAZY:
        pick = choose(generator, i, 5 * directions) >> 2
        return pick if pick < directions else STAY
    if walk == PERSISTENT:
        pick = choose(generator, i, 4 * directions)
        heading = course.heading[i]
        course.heading[i] = pick if pick < directions else heading
    elif walk == LEVY:
        if not course.run_left[i]:
            course.heading[i] = simple_step(generator, i, directions)
            course.run_left[i] = min(65536 // (draw(generator, i) + 1), LONGEST_RUN)
        course.run_left[i] -= 1
    return course.heading[i]


def set_out(walk: int, generator: Generator, course: Course, i: int, directions: int) -> None:
    """Choose the first heading, before the first round."""
    if walk == PERSISTENT:
        course.heading[i] = simple_step(generator, i, directions)
    elif walk == FIXED:  # by a fair coin, stand still or march
        course.heading[i] = STAY if choose(generator, i, 2) else 0
