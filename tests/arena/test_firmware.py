import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from antswarm_motion import Motion, steer
from antswarm_neighbours import BeaconTimer, beacon_due, forget_neighbours, is_new_neighbour
from antswarm_random import Generator, seed_generator
from antswarm_walks import LAZY, LEVY, PERSISTENT, SIMPLE
from rigs.wasm import run_32_bit

RUN_MS, HALF_TURN_MS = 1000, 800


def one(typecode):
    return [0]


def seeded():
    generator = Generator(one)
    seed_generator(generator, 0, 7, 3)
    return generator


def manoeuvres(walk, count=20_000):
    """Rows of left wheel, right wheel and milliseconds, for turns and for runs."""
    motion, generator, rows = Motion(one), seeded(), []
    for _ in range(2 * count):
        steer(motion, generator, 0, motion.remaining_ms[0], False, walk, RUN_MS, HALF_TURN_MS)
        rows.append((motion.left[0], motion.right[0], motion.remaining_ms[0]))
    return np.array(rows[::2]), np.array(rows[1::2])


@pytest.mark.parametrize(("walk", "widest"), [(SIMPLE, np.pi), (LEVY, np.pi), (PERSISTENT, np.pi / 4)])
def test_turns_are_uniform_up_to_the_walks_widest(walk, widest):
    turns, _ = manoeuvres(walk)
    angles = turns[:, 0] * turns[:, 2] * np.pi / HALF_TURN_MS
    assert (turns[:, 0] == -turns[:, 1]).all()
    assert np.quantile(angles, [0, 0.25, 0.5, 0.75, 1]) == pytest.approx(
        widest * np.linspace(-1, 1, 5), abs=0.06
    )


def test_levy_runs_have_a_power_law_tail():
    _, runs = manoeuvres(LEVY)
    for k in (1, 2, 4, 16):
        assert np.mean(runs[:, 2] >= k * RUN_MS) == pytest.approx(1 / k, rel=0.08)


def test_only_a_lazy_walk_rests():
    assert np.mean(manoeuvres(LAZY)[1][:, 0] == 0) == pytest.approx(0.2, abs=0.01)
    assert (manoeuvres(SIMPLE)[1] == (1, 1, RUN_MS)).all()


def test_a_blocked_robot_turns_one_way_until_it_is_free():
    motion, generator, wheels = Motion(one), seeded(), set()
    motion.left[0], motion.right[0], motion.remaining_ms[0] = 1, 1, RUN_MS
    for _ in range(500):
        steer(motion, generator, 0, 10, True, SIMPLE, RUN_MS, HALF_TURN_MS)
        wheels.add((motion.left[0], motion.right[0]))
    assert wheels in ({(1, -1)}, {(-1, 1)})
    steer(motion, generator, 0, HALF_TURN_MS, False, SIMPLE, RUN_MS, HALF_TURN_MS)
    assert motion.left == motion.right == [1]


def test_each_period_has_one_beacon_at_a_random_moment():
    timer, generator = BeaconTimer(one), seeded()
    periods, moments = np.divmod(
        [ms for ms in range(100_000) if beacon_due(timer, generator, 0, ms > 0, 100)], 100
    )
    assert periods.tolist() == list(range(1000))
    assert moments.std() == pytest.approx(100 / 12**0.5, rel=0.05)


@given(st.lists(st.lists(st.tuples(st.integers(0, 40), st.integers(-64, -58)), max_size=60), max_size=3))
def test_a_loud_sender_counts_once_a_round_until_the_table_is_full(rounds):
    heard = [0] * 16
    for packets in rounds:
        counted = [sender for sender, rssi in packets if rssi >= -60 and is_new_neighbour(heard, sender)]
        assert counted == list(dict.fromkeys(sender for sender, rssi in packets if rssi >= -60))[:16]
        forget_neighbours(heard)


LOOP = """
from antswarm_motion import LEVY, Motion, steer
from antswarm_neighbours import BeaconTimer, beacon_due, forget_neighbours, is_new_neighbour
from antswarm_random import Generator, seed_generator

def loop(lock, unlock):
    one = lambda typecode: [0]
    generator, motion, timer, heard, digest = Generator(one), Motion(one), BeaconTimer(one), [0] * 8, 0
    seed_generator(generator, 0, 7, 3)
    lock()
    for step in range(5000):
        steer(motion, generator, 0, 20, step % 97 == 0, LEVY, 16000, 900)
        digest += beacon_due(timer, generator, 0, 20, 333) + is_new_neighbour(heard, step % 11)
        digest = (3 * digest + motion.left[0] + motion.remaining_ms[0]) % 1000003
        if step % 50 == 0:
            forget_neighbours(heard)
    unlock()
    return digest
"""


def test_a_32_bit_micropython_agrees_and_allocates_nothing():
    names = {}
    exec(LOOP, names)
    printed = run_32_bit(LOOP + "import micropython as m\nprint(loop(m.heap_lock, m.heap_unlock))")
    assert int(printed) == names["loop"](int, int)
