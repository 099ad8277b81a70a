import numpy as np
from scipy import stats

from antswarm_random import LAST_SEED, Generator, choose, choose_many, draw, seed_generator


def stream(seed, robot):
    generator = Generator(lambda typecode: [0])
    seed_generator(generator, 0, seed, robot)
    return generator


def test_stored_seeds_keep_their_meaning():
    """Logs replay from their seeds, so these draws may never change."""
    generator = stream(123_456_789, 70_000)
    assert [draw(generator, 0) for _ in range(4)] == [54816, 64025, 1039, 50676]


def test_streams_differ_by_robot_and_by_trial():
    numbers = (0, 1, 2, 65_536, LAST_SEED)
    streams = [stream(seed, robot) for seed in numbers for robot in numbers]
    assert len({tuple(draw(each, 0) for _ in range(4)) for each in streams}) == len(streams)


def test_neighbouring_robots_and_successive_steps_are_independent():
    streams = [stream(1, robot) for robot in range(10_000)]
    steps = np.array([[choose(each, 0, 4) for _ in range(2)] for each in streams])
    patterns = steps.reshape(-1, 4) @ [1, 4, 16, 64]
    assert stats.chisquare(np.bincount(patterns, minlength=256)).pvalue > 0.01


def test_large_choices_are_even_where_a_remainder_would_not_be():
    generator, choices = stream(3, 4), 3 << 28
    thirds = [choose_many(generator, 0, choices) >> 28 for _ in range(6000)]
    assert stats.chisquare(np.bincount(thirds)).pvalue > 0.01
