import gc

import numpy as np
import pygame
import pytest

from antswarm_sim.run import simulate
from antswarm_sim.viewer.history import DENSITY, FRACTION, PLOTTED_ROBOTS, next_stop
from antswarm_sim.viewer.panels import robot_facts
from rigs.window import using

SMALL = {"robots": 40, "side": 11, "rounds": 300, "seed": 4}


def test_the_window_ends_on_the_counts_and_estimates_of_a_headless_run():
    result = simulate(**SMALL, share=True)
    with using(**SMALL, share=True) as user:
        user.press("tab", "tab", "end")
        assert user.player.finished
        assert (user.player.now.counts["encounters"] == result["encounters"][0]).all()
        estimates = user.player.estimates
        assert estimates.summary[DENSITY, 1] == pytest.approx(result["density"].mean())
        for quantity, name in ((DENSITY, "density"), (FRACTION, "fraction")):
            expected = [result[name + end][0, 2] for end in ("_low", "", "_high")]
            assert estimates.of(2)[quantity] == pytest.approx(expected)
        held = (result["density_low"] <= 39 / 121) & (result["density_high"] >= 39 / 121)
        assert estimates.coverage() == pytest.approx(held.mean())
        assert dict(robot_facts(user.player))["Encounters"] == str(result["encounters"][0, 2])


def test_the_slider_goes_back_to_exactly_what_was():
    with using(**SMALL) as user:
        user.slide_to(0.9)
        user.slide_to(0.2)
        assert user.player.round == 60
        assert (
            user.player.now.counts["encounters"] == simulate(**SMALL | {"rounds": 60})["encounters"][0]
        ).all()
        assert [estimates.round for estimates in user.player.history.before(60)] == list(range(1, 60))


def test_pause_step_and_speed():
    with using(**SMALL) as user:
        for _ in range(4):
            user.window.frame(0.25)
        assert user.player.round == 5
        user.press("space")
        user.window.frame(10)
        assert user.player.round == 5
        user.press("right", "right", "left")
        assert user.player.round == 6
        user.press("up", "up", "down", "space")
        user.window.frame(0.1)
        assert (user.player.speed, user.player.round) == (10, 7)


def test_restart_repeats_the_run_and_a_new_seed_does_not():
    with using(**SMALL) as user:
        start = user.player.now.points
        user.press("end", "r")
        assert user.player.round == 0
        assert (user.player.now.points == start).all()
        user.press("n")
        assert (user.player.now.points != start).any()


def test_space_at_the_end_plays_again():
    with using(**SMALL) as user:
        user.press("end", "space")
        user.window.frame(0.1)
        assert user.player.round == 1


def test_a_held_key_does_not_flicker_the_pause():
    with using(**SMALL) as user:
        for _ in range(2):
            user.send(pygame.KEYDOWN, key=pygame.K_SPACE)
        assert user.player.paused


def test_history_stays_small_however_long_the_run():
    stops = [0]
    while stops[-1] < 1_000_000_000:
        stops.append(next_stop(stops[-1]))
    assert len(stops) < 1700
    assert (np.diff(stops) <= np.maximum(1, np.array(stops[:-1]) / 64)).all()


def test_a_large_swarm_is_sampled_but_any_robot_can_be_chosen():
    settings = {"robots": 9001, "side": 201, "rounds": 20}
    with using(**settings) as user:
        user.press("end", "tab")
        assert len(user.player.estimates.ordered(DENSITY)) <= PLOTTED_ROBOTS
        assert user.player.estimates.of(1)[DENSITY, 2] == pytest.approx(
            simulate(**settings)["density_high"][0, 1]
        )


def test_screenshots_never_replace_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "antswarm-001.png").write_text("mine")
    with using(**SMALL) as user:
        user.press("s")
        assert pygame.image.load("antswarm-002.png").size == user.window.native.size
    assert (tmp_path / "antswarm-001.png").read_text() == "mine"


def test_escape_leaves_the_help_before_it_closes_the_window():
    with using(**SMALL) as user:
        user.press("h", "escape")
        assert not user.window.controls.closed
        user.press("escape")
        assert user.window.controls.closed


def test_a_closed_window_does_not_harm_the_next():
    for _ in range(5):
        with using(**SMALL) as user:
            gc.collect()
            user.press("right")
            assert user.player.round == 1
