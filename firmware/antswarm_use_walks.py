"""Optional: the other lattice walks, and Algorithm 1's. A robot on wheels has its walks built in."""

from antswarm_record import DIRECTIONS, WALK
from antswarm_trial import Trial
from antswarm_walks import Course, set_out, walk_step


def use_walks(trial: Trial) -> None:
    walk, directions = trial.record[WALK], trial.record[DIRECTIONS]
    course = Course(trial.column)
    set_out(walk, trial.generator, course, 0, directions)
    trial.direction = lambda: walk_step(walk, trial.generator, course, 0, directions)
