"""Frames into a PNG, GIF or MP4 file, without a display."""

import math
from collections.abc import Callable, Iterator
from pathlib import Path

import pygame
from PIL import Image

from antswarm_sim.viewer.players import TRAIL_ROUNDS, Playback
from antswarm_sim.viewer.scene import Scene
from antswarm_sim.viewer.style import BACKDROP, DESIGN_SIZE, HUES, PANEL, blend

Progress = Callable[[float], None]

GIF_SIZE, GIF_RATE, GIF_SECONDS = (960, 540), 12.5, 16
MP4_SIZE, MP4_RATE, MP4_SECONDS = DESIGN_SIZE, 30, 20
PNG_SIZE = (1920, 1080)
LAST_FRAME_SECONDS = 2


def save_png(player: Playback, path: Path, progress: Progress) -> None:
    slices = [player.total * hundredth // 100 for hundredth in range(100)]
    for round in sorted({*slices, *range(player.total - TRAIL_ROUNDS, player.total + 1)}):
        _run_to(player, round, progress)
    _frame(Scene(player), PNG_SIZE).save(path)


def save_gif(player: Playback, path: Path, progress: Progress) -> None:
    """One palette for all frames, so that what stands still is stored once."""
    shades = [
        blend(hue, step / 16, under) for hue in HUES for under in (PANEL, BACKDROP) for step in range(17)
    ]
    palette = Image.new("P", (1, 1))
    palette.putpalette([part for shade in dict.fromkeys(shades) for part in shade])
    frames = (
        frame.quantize(palette=palette, dither=Image.Dither.NONE)
        for frame in _frames(player, GIF_SIZE, GIF_RATE, GIF_SECONDS, progress)
    )
    next(frames).save(path, save_all=True, append_images=frames, duration=1000 / GIF_RATE, loop=0)


def save_mp4(player: Playback, path: Path, progress: Progress) -> None:
    import av

    with path.open("wb") as file, av.open(file, "w", format="mp4") as movie:
        stream = movie.add_stream("libx264", MP4_RATE, {"preset": "veryfast", "crf": "20"})
        stream.width, stream.height = MP4_SIZE
        for frame in _frames(player, MP4_SIZE, MP4_RATE, MP4_SECONDS, progress):
            movie.mux(stream.encode(av.VideoFrame.from_image(frame)))
        movie.mux(stream.encode())


def _frames(
    player: Playback, size: tuple[int, int], rate: float, seconds: float, progress: Progress
) -> Iterator[Image.Image]:
    """The whole run, at the window's pace, or faster if it would last longer than `seconds`."""
    scene = Scene(player)
    player.speed = max(player.speed, -(-player.total // int(seconds)))
    frames = int(player.total / player.speed * rate) + 1
    for frame in range(frames + 1):
        _run_to(player, player.total * frame / frames, progress)
        yield (picture := _frame(scene, size))
    yield from [picture] * int(LAST_FRAME_SECONDS * rate)


def _run_to(player: Playback, moment: float, progress: Progress) -> None:
    player.work_seconds = math.inf  # so that frames do not depend on the computer's speed
    player.seek(moment)
    player.update(0)
    progress(player.round / player.total)


def _frame(scene: Scene, size: tuple[int, int]) -> Image.Image:
    surface = pygame.Surface(size, depth=32)
    scene.draw(surface)
    return Image.frombytes("RGB", size, pygame.image.tobytes(surface, "RGB"))


SAVERS = {".gif": save_gif, ".mp4": save_mp4, ".png": save_png}
