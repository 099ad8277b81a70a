import numpy as np
import pygame
import pytest

from antswarm_sim.run import simulate
from antswarm_sim.viewer.history import DENSITY
from antswarm_sim.viewer.style import MARKED, PANEL, PLAIN, RULE
from rigs.window import using

pytestmark = pytest.mark.filterwarnings("error")

ARENA = {"arena": "3x2", "robots": 12, "duration": 40, "obstacles": ["0.6x0.6@1.5,1"]}


def free_spot(user):
    spots = np.array([complex(x, y) for x in (0.3, 0.7, 2.3, 2.7) for y in (0.3, 1, 1.7)])
    return spots[np.nanmin(np.abs(spots[:, None] - user.player.now.points), axis=1).argmax()]


def test_bodies_are_drawn_to_scale_and_layers_can_be_hidden():
    with using(**ARENA) as user:
        user.press("end")
        now, view = user.player.now, user.scene.view_rect
        with_layers = user.count(PANEL, view)
        for key in "tc":
            user.press(key)
            assert with_layers < (with_layers := user.count(PANEL, view))
        user.press("l")
        assert user.colour_at(user.pixel_of(1.5 + 1j)) == RULE
        for point, heading, marked in zip(now.points, now.bodies.headings, now.marked, strict=True):
            hue = MARKED if marked else PLAIN
            assert user.colour_at(user.pixel_of(point - 0.025 * heading)) == hue
            assert user.colour_at(user.pixel_of(point + 0.025 * heading)) != hue


def test_a_dragged_robot_follows_the_pointer_but_not_into_an_obstacle():
    with using(**ARENA) as user:
        user.press("right")
        spot = free_spot(user)
        user.drag(user.pixel_of(user.player.now.points[3]), user.pixel_of(spot))
        assert user.player.now.points[3] == pytest.approx(spot, abs=0.01)
        user.drag(user.pixel_of(spot), user.pixel_of(1.5 + 1j))
        assert user.player.now.points[3] == pytest.approx(spot, abs=0.01)
        assert user.player.now.edited


def test_a_click_chooses_a_robot_without_moving_it():
    with using(**ARENA) as user:
        user.click(user.pixel_of(user.player.now.points[5] + 0.02))
        assert (user.player.chosen, user.player.now.edited) == (5, False)


def test_adding_and_removing_robots_moves_the_truth_and_restart_undoes_it():
    with using(**ARENA) as user:
        user.slide_to(0.5)
        area = 6 - 0.36
        user.click(user.pixel_of(free_spot(user)), pygame.BUTTON_RIGHT)
        assert user.player.estimates.truth[DENSITY] == pytest.approx(12 / area)
        user.click(user.pixel_of(user.player.now.points[12]))
        user.press("right", "right")
        for robot in (0, 1):
            user.click(user.pixel_of(user.player.now.points[robot]), pygame.BUTTON_RIGHT)
        user.press("end")
        assert user.player.estimates.truth[DENSITY] == pytest.approx(10 / area)
        assert user.player.now.title.startswith("11 robots")
        user.press("r")
        assert user.player.estimates.truth[DENSITY] == pytest.approx(11 / area)


def test_no_robot_is_added_inside_an_obstacle():
    with using(**ARENA) as user:
        user.click(user.pixel_of(1.5 + 1j), pygame.BUTTON_RIGHT)
        assert len(user.player.now.marked) == 12
        assert "no room" in user.window.controls.hint


def test_spreading_a_round_over_frames_changes_no_count(monkeypatch):
    monkeypatch.setattr("antswarm_sim.viewer.simulation.SLOW_ROUND_ROBOTS", 1)
    with using(**ARENA) as user:
        for _ in range(8):
            user.window.frame(0.04)
        assert user.player.source.world.seconds > user.player.round
        user.press("end")
        assert (user.player.now.counts["encounters"] == simulate(**ARENA)["encounters"][0]).all()
