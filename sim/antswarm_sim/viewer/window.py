"""Opens the window and runs its loop."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import pygame
from pygame import Surface

from antswarm_sim.viewer import panels
from antswarm_sim.viewer.controls import Controls
from antswarm_sim.viewer.players import Player
from antswarm_sim.viewer.scene import Scene
from antswarm_sim.viewer.style import DESIGN_SIZE, MARKED, PLAIN

FRAME_RATE = 60
REPLOT_FRAMES = 4
SMALLEST_SIZE = (640, 360)
DESKTOP_SHARE = 0.8
LONGEST_FRAME_SECONDS = 0.1
UNATTENDED_SECONDS = 2.0


class Window:
    def __init__(self, player: Player) -> None:
        self.player = player
        self.scene = Scene(player)
        self.native = pygame.Window("antswarm", _fitting_size(), resizable=True)
        self.native.minimum_size = SMALLEST_SIZE
        self.native.set_icon(_icon())
        self.controls = Controls(self.scene, self.native)
        self._shown: object = None
        self._put_off = 0  # frames since the plots fell behind

    def run(self) -> None:
        """Run until closed. Under a script, a window that nobody has touched closes when the trial ends."""
        clock, idle = pygame.Clock(), 0.0
        by_script = not (sys.stdin and sys.stdin.isatty())
        while not self.controls.closed and idle < UNATTENDED_SECONDS:
            seconds = clock.tick(FRAME_RATE) / 1000
            self.frame(min(seconds, LONGEST_FRAME_SECONDS))
            if by_script and self.player.finished and not self.controls.touched:
                idle += seconds

    def frame(self, seconds: float) -> None:
        player, controls, events = self.player, self.controls, pygame.event.get()
        for event in events:
            controls.handle(event)
        shown = player.now
        player.update(seconds)
        controls.hold()
        # A frame that ran the world leaves the plots to a later one, so that neither takes too long.
        busy = player.now is not shown and not events
        self._put_off = (self._put_off + 1) % REPLOT_FRAMES if busy else 0
        showing = player.now, player.glide, player.status, controls.hint, self._put_off
        if events or showing != self._shown:
            self._shown = showing
            surface = self.native.get_surface()
            self.scene.draw(surface, controls.hint, replot=not self._put_off)
            if controls.helping:
                panels.draw_help(surface, controls.described())
            self.native.flip()


@contextmanager
def opened(player: Player) -> Iterator[Window]:
    pygame.display.init()
    with ExitStack() as closing:
        closing.callback(pygame.display.quit)
        if pygame.display.get_driver() == "x11":  # on X11, OpenGL is the slower way to show a surface
            os.environ.setdefault("SDL_FRAMEBUFFER_ACCELERATION", "0")
        pygame.key.set_repeat(350, 40)
        window = Window(player)
        closing.callback(window.native.destroy)  # garbage collection could destroy a later window
        yield window


def _fitting_size() -> tuple[int, int]:
    (width, height), (room_across, room_down) = DESIGN_SIZE, pygame.display.get_desktop_sizes()[0]
    fit = min(room_across / width, room_down / height)
    scale = max(DESKTOP_SHARE * fit, min(1, 0.94 * fit))
    return round(width * scale), round(height * scale)


def _icon() -> Surface:
    icon = Surface((64, 64), pygame.SRCALPHA)
    pygame.draw.aacircle(icon, PLAIN, (21, 41), 19)
    pygame.draw.aacircle(icon, MARKED, (43, 23), 19)
    return icon
