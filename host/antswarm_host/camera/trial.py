"""Holds a logged trial against its film."""

import math
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from antswarm_host.camera.film import Film, make_film
from antswarm_host.camera.floor import measure_spread, occupancy, seen_floor, still_rounds
from antswarm_host.camera.matching import Match, Series, Totals, by_label, match_tracks
from antswarm_host.camera.result import Camera, Filmed, Sensing
from antswarm_host.camera.sensing import Pairs, fit_sensing, range_for
from antswarm_host.log import frames
from antswarm_host.log.left_out import COMPLETE
from antswarm_host.log.records import Robot, Trial
from antswarm_host.log.store import Log
from antswarm_sim.arena.layout import Layout, Shape, make_layout
from antswarm_sim.arena.scenario import ArenaScenario
from antswarm_sim.errors import BadInput
from antswarm_sim.limits import check_limits
from antswarm_sim.tracks.frames import without_repeats
from antswarm_sim.tracks.options import Reading
from antswarm_sim.tracks.positions import without_lost
from antswarm_sim.tracks.reading import Paths, read_fixes

MAX_ROBOTS = 1000
STRETCHES = 100  # into which the filmed part of a trial is cut, if it has that many samples
# These are judgements.
FURTHEST = 3  # times the range of a disc that would count as the robots did; nothing is heard from beyond
UNLIKE = 2.5  # a robot that counts this many times more or less than the others does not set the range
MOST_IN_VIEW = 0.6  # of the floor; bodies keep their centres from filling all of it
NEARLY_ALL = 0.9


def match_camera(
    path: Paths,
    log: Path | str,
    trial: int | str | None = None,
    *,
    scale: float | None = None,
    corners: Sequence[float] | None = None,
    fps: float | None = None,
    offset: float | None = None,
    arena: str | None = None,
    range: float | None = None,
    progress: Callable[[float], None] = lambda share_done: None,
    **options: Any,
) -> Camera:
    """Match a camera's tracks to a trial's robots, and measure what the robots could not.

    `scale` is in metres for each unit of x. `corners` are the arena's, as x and y in order around it. With
    `range`, the camera's counts are for a disc of that size. `options` are as for `count_tracks`.
    """
    check_limits(offset=(offset, -1e12, 1e12), range=(range, 0.001, 1000))
    paths = [path] if isinstance(path, str | os.PathLike) else list(path)
    reading = Reading(**options)
    with Log(log) as opened:
        chosen = opened.trial(trial)
        if chosen.unit != ArenaScenario.unit:
            raise BadInput(f"trial {chosen.trial} ran on a lattice; a camera needs a trial in an arena")
        robots, layout = opened.robots(chosen.trial), _layout(chosen, arena)
        check_limits(robots_in_the_trial=(len(robots), 2, MAX_ROBOTS))
        seconds = (chosen.round_ms or 1000) / 1000
        fixes = without_repeats(
            without_lost(read_fixes(paths, reading, prefer_clock=True), reading), math.inf
        )
        film = make_film(fixes, layout, seconds, scale, corners, fps)
        series = _series(opened, chosen, robots, len(film.places))
        ends = [opened.final(chosen.trial, robot.id).rounds for robot in robots]
        excluded = opened.exclusions([chosen.trial]).get(chosen.trial, {})

    seen, in_view = film.seen, seen_floor(film.middles)
    pairs, disc = _pairs(film, series, in_view.area, range)
    given = None if offset is None else (offset - film.start) / seconds
    labels = by_label(robots, film.names)
    common, matches = match_tracks(series, Totals(pairs.counts(disc), seen), seen, labels, given, progress)
    during = slice(max(0, round(common)), min(len(seen), round(common + series.marks[-1])))
    if during.start >= during.stop or not seen[during].any():
        raise BadInput(f"the film begins at {film.start:g} s, and at this offset shows nothing of the trial")

    still = still_rounds(film.middles[during], seconds)
    unmatched = sorted(set(np.flatnonzero(seen[during].any(axis=0))) - {match.track for match in matches})
    sending = seen.copy()
    sending[:, [track for track in unmatched if still[:, track].mean() > NEARLY_ALL]] = False
    for match in matches:
        if (end := ends[match.robot]) is not None and end < COMPLETE * chosen.rounds:
            sending[max(0, round(match.offset + end)) :, match.track] = False
    stopped = sum(
        1 - (end / chosen.rounds) for end in ends if end is not None and end < COMPLETE * chosen.rounds
    )
    running = max(len(robots), chosen.true_robots or 0) - stopped
    share_seen = min(1.0, float(sending[during].sum(axis=1).mean()) / running)
    partial = bool(layout and share_seen < NEARLY_ALL and in_view.area < MOST_IN_VIEW * layout.area)

    def model(sensing: Sensing) -> Any:
        """The robots that the camera missed are taken to be spread as the others are."""
        others_seen = 1 if partial else max(share_seen * running - 1, 1) / max(running - 1, 1)
        counts = _by_robot(series, Totals(pairs.counts(sensing, sending), seen), matches)
        return np.where(np.isnan(series.counts), np.nan, counts / others_seen)

    sensing, no_sensing = None, "the robots' counts are too few, or unlike the camera's at any range"
    if chosen.scale.saturating or partial:
        no_sensing = "the camera sees only part of the floor" if partial else "the sensor only looks ahead"
    else:
        typical = _typical(series.counts, model(disc)) & [robot.id not in excluded for robot in robots]
        counted = np.where(np.isnan(model(disc)), np.nan, series.counts)[typical]
        soft = chosen.settings.get("sensor") != "disc"
        sensing = fit_sensing(counted, lambda tried: model(tried)[typical], pairs.furthest, soft)
    shown = Sensing(range) if range else sensing
    expected = model(shown or disc)
    bounds, cells = occupancy(film.middles[during])
    return Camera(
        trial=chosen.trial,
        files=tuple(Path(file).name for file in paths),
        read={name: film.read[name] for name in ("columns", "times", "units")},
        offset=film.start + common * seconds,
        seconds=(during.stop - during.start) * seconds,
        seen=share_seen,
        sensing=sensing,
        no_sensing=None if sensing else no_sensing,
        spread=measure_spread(pairs, seen, during, disc.range, None if partial else layout, in_view),
        robots=tuple(
            _filmed(
                robot,
                [m for m in matches if m.robot == i],
                series,
                series.counts[i],
                expected[i],
                film,
                still,
                seconds,
                bool(shown),
            )
            for i, robot in enumerate(robots)
        ),
        unmatched_tracks=tuple(film.names[track] for track in unmatched),
        stuck_tracks=tuple(film.names[track] for track in unmatched if still[:, track].any()),
        bounds=bounds,
        occupancy=cells,
    )


def _layout(trial: Trial, arena: str | None) -> Layout | None:
    shape = arena or trial.settings.get("arena") or trial.arena
    shape = arena or (trial.arena if "arena" in trial.revised else shape)
    obstacles = msgspec.convert(trial.settings.get("obstacles") or (), tuple[Shape, ...])
    return make_layout(msgspec.convert(shape, Shape), obstacles) if shape else None  # type: ignore[arg-type]


def _series(log: Log, trial: Trial, robots: list[Robot], filmed_rounds: int) -> Series:
    samples = frames.counts_over_time(log, [trial]).sort("rounds").partition_by("id", as_dict=True)
    if not any(rows["encounters"].sum() for rows in samples.values()):
        raise BadInput(f"trial {trial.trial} has no encounters to set beside the camera's; collect it first")
    marks = np.union1d(0, max(samples.values(), key=len)["rounds"])
    least = min(marks[-1], filmed_rounds) / STRETCHES
    marks = np.union1d(marks[np.unique(marks // max(least, 1), return_index=True)[1]], marks[-1])
    counts = np.full((len(robots), len(marks) - 1), np.nan)
    for i, robot in enumerate(robots):
        if (rows := samples.get((robot.id,))) is not None:
            totals = np.interp(marks, [0, *rows["rounds"]], [0, *rows["encounters"]], right=np.nan)
            counts[i] = np.diff(totals)
    return Series(marks.astype(float), counts)


def _pairs(film: Film, series: Series, area: float, reach: float | None) -> tuple[Pairs, Sensing]:
    """The pairs that could hear each other, and the disc within which tracks meet as often as robots did."""
    rate = float(np.nansum(series.counts) / (np.isfinite(series.counts) @ np.diff(series.marks)).sum())
    seen = film.seen
    others = float((seen.sum(axis=1) * (seen.sum(axis=1) - 1)).sum() / max(1, seen.sum()))
    if not others or not area:
        raise BadInput("the film never shows two tracks that move at one time; check --id and --time")
    guess = math.sqrt(rate * area / (math.pi * others))
    pairs = Pairs(film, max(FURTHEST * guess, 1.5 * (reach or 0)))
    found = range_for(rate * seen.sum(), lambda r: pairs.counts(Sensing(r)).sum(), pairs.furthest)
    return pairs, Sensing(found or guess)


def _by_robot(series: Series, camera: Totals, matches: list[Match]) -> Any:
    counts = np.full(series.counts.shape, np.nan)
    for match in matches:
        [own] = camera.between(series.marks + match.offset, [match.track])
        counts[match.robot] = np.fmax(counts[match.robot], own)
    return counts


def _typical(counted: Any, expected: Any) -> Any:
    totals = [
        np.nansum(values + 0 * other, axis=1) for values, other in ((counted, expected), (expected, counted))
    ]
    compared = totals[1] > 0
    ratios = totals[0] / np.where(compared, totals[1], 1)
    usual = np.median(ratios[compared]) if compared.any() else 0
    return compared & (usual / UNLIKE <= ratios) & (ratios <= usual * UNLIKE)


def _filmed(
    robot: Robot,
    matches: list[Match],
    series: Series,
    counted: Any,
    expected: Any,
    film: Film,
    still: Any,
    seconds: float,
    modelled: bool,
) -> Filmed:
    who = Filmed(robot=robot.robot, id=robot.id, label=robot.name or robot.id)
    if not matches:
        return who
    both, tracks = np.isfinite(expected), [match.track for match in matches]
    rates = [values[both] / np.diff(series.marks)[both] for values in (counted, expected)]
    varies = both.sum() > 2 and all(map(np.ptp, rates))
    return msgspec.structs.replace(
        who,
        tracks=tuple(film.names[track] for track in tracks),
        matched_by=matches[0].by,
        offset=film.start + matches[0].offset * seconds,
        correlation=float(np.corrcoef(*rates)[0, 1]) if varies else None,
        rounds=int(np.diff(series.marks)[both].sum()),
        encounters=round(counted[both].sum()) if both.any() else None,
        camera_encounters=round(float(expected[both].sum()), 1) if both.any() and modelled else None,
        stuck_seconds=float(still[:, tracks].any(axis=1).sum() * seconds),
    )
