"""Tracked individuals as robots: each frame is a round, and the others within range are its encounters."""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from antswarm_density import Counts, tally
from antswarm_sim import jit
from antswarm_sim.dataframes import as_frame, pl
from antswarm_sim.delimited.fields import MISSING, DecimalMark
from antswarm_sim.delimited.ids import Spellings, find_ids, merge_ids
from antswarm_sim.delimited.records import records
from antswarm_sim.delimited.table import Table
from antswarm_sim.errors import BadInput
from antswarm_sim.estimates import Columns, Scale, estimate
from antswarm_sim.limits import check_limits
from antswarm_sim.truth import true_density, true_fraction

SLICE_PAIRS = 50_000_000  # compiled code cannot be interrupted
STRIPS_IN_REACH = 32
YES = ("1", "1.0", "true", "t", "yes", "y", "x", "marked")
NO = ("0", "0.0", "false", "f", "no", "n", "unmarked")

notices = logging.getLogger("antswarm")


@dataclass(frozen=True)
class Tracks:
    """Lengths and areas are in the file's own unit. What needs the arena's area is None without it."""

    individuals: pl.DataFrame
    frames: int
    skipped_rows: int  # without an id, a time or a position
    mean_present: float
    encounter_rate: float
    density: float  # taking the whole disc as the sensing area
    true_density: float | None  # of the others
    sensing_area: float | None  # the area that would make `density` true


def count_tracks(
    path: Path | str,
    *,
    range: float,
    id: str = "id",
    time: str = "frame",
    x: str = "x",
    y: str = "y",
    marked: Sequence[object] = (),
    marked_column: str | None = None,
    area: float | None = None,
    decimal: DecimalMark | None = None,
    progress: Callable[[float], None] = lambda share_done: None,
) -> Tracks:
    """Count, for each individual, the others at most `range` away in each frame in which it appears."""
    check_limits(range=(range, 1e-12, 1e12), area=(area, 1e-24, 1e24))
    if len(marked) and marked_column:
        raise BadInput("give the marked ids or a column that marks them, not both")
    table = Table(Path(path))
    texts = {"id": id, "time": time} | ({"marked": marked_column} if marked_column else {})
    rows, names, skipped = _read(table, texts, {"x": x, "y": y}, decimal)
    if not marked_column:
        rows = rows.with_columns(marked=pl.col("robot").is_in(find_ids(marked, names, table)))
    rows = _without_repeats(table, rows, names)
    frames = int(rows["frame"].to_numpy().max()) + 1
    if frames == len(rows) and len(names) > 1:
        raise BadInput(f"no two individuals share a value of {time!r}; name the column of frame numbers")
    counts = _count(rows, len(names), range, progress)
    truths = _truths(rows)
    disc = math.pi * range**2
    met, could_meet = int(counts["encounters"].sum()), int(truths["others"].sum())
    individuals = _individuals(names, counts, truths, disc, area)
    if not (len(marked) or marked_column):
        individuals = individuals.drop(pl.selectors.matches("marked|fraction"))
    return Tracks(
        individuals=individuals,
        frames=frames,
        skipped_rows=skipped,
        mean_present=len(rows) / frames,
        encounter_rate=met / len(rows),
        density=met / len(rows) / disc,
        true_density=true_density(could_meet / len(rows), area) if area else None,
        sensing_area=met / could_meet * area if area and could_meet else None,
    )


def _read(
    table: Table, texts: dict[str, str], numbers: dict[str, str], decimal: DecimalMark | None
) -> tuple[pl.DataFrame, pl.Series, int]:
    """The complete rows with their individuals and frames numbered, the ids, and the count of other rows."""
    ids, times, blocks, skipped = Spellings(), Spellings(), [], 0
    for block in records(table, texts, numbers, decimal):
        whole = block.filter(
            pl.col("x").is_finite(), pl.col("y").is_finite(), *map(_given, block["id", "time"])
        )
        skipped += len(block) - len(whole)
        if "marked" in texts:
            whole = whole.with_columns(_yes_or_no(table, whole))
        numbered = {"robot": ids.number(whole["id"]), "frame": times.number(whole["time"])}
        blocks.append(whole.drop("id", "time").with_columns(**numbered))
    rows = pl.concat(blocks)
    if not len(rows):
        raise BadInput(f"{table.path} has no row with an id in {texts['id']!r}, a time and a position")
    if skipped:
        notices.info("Rows that lack an id, a time or a position count as absent: %d of them.", skipped)
    robots, names = merge_ids(ids.texts)
    frames = _merge_times(times.texts)
    rows = rows.with_columns(robot=robots[rows["robot"].to_numpy()], frame=frames[rows["frame"].to_numpy()])
    return rows, names, skipped


def _given(texts: pl.Series) -> pl.Series:
    """Text that starts with a digit is never a missing value, so the slow pattern is rarely needed."""
    if not texts.has_nulls() and "0" <= str(texts.min()) <= str(texts.max()) < ":":
        return texts.is_not_null()
    return ~texts.str.contains(MISSING)


def _merge_times(times: pl.Series) -> NDArray[np.int32]:
    """A frame number for each text. Order does not matter, so timestamps may stay text."""
    numbers = times.cast(pl.Int64, strict=False)  # a float would round nanoseconds
    if numbers.has_nulls():
        numbers = times.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    return (times if numbers.has_nulls() else numbers).rank("dense").cast(pl.Int32).to_numpy() - 1


def _yes_or_no(table: Table, block: pl.DataFrame) -> pl.Series:
    words = block["marked"].str.to_lowercase().fill_null(NO[0])
    if len(bad := block.filter(~words.is_in(YES + NO))):
        raise table.refusal(
            bad["line"][0], f"{bad['marked'][0][:40]!r} is not 1 or 0, true or false, yes or no"
        )
    return words.is_in(YES)


def _without_repeats(table: Table, rows: pl.DataFrame, names: pl.Series) -> pl.DataFrame:
    sighting = pl.col("frame").cast(pl.Int64) * len(names) + pl.col("robot")
    if np.diff(np.sort(rows.select(sighting).to_series().to_numpy())).all():
        return rows
    rows = rows.unique(["frame", "robot", "x", "y", "marked"], keep="first", maintain_order=True)
    if len(twice := rows.filter(~sighting.is_first_distinct())):
        name = names[twice["robot"][0]]
        raise table.refusal(
            twice["line"][0], f"id {name!r} appears twice in one frame; check --id and --time"
        )
    return rows


@jit.kernel
def _sweep(counts: Counts, keys: Any, rows: Any, reach: float, first: int, last: int) -> None:
    x, y, robot, marked = rows
    low = high = first
    while low and keys[first] - keys[low - 1] <= STRIPS_IN_REACH + 1:
        low -= 1
    for i in range(first, last):
        while keys[i] - keys[low] > STRIPS_IN_REACH + 1:
            low += 1
        while high < len(keys) and keys[high] - keys[i] <= STRIPS_IN_REACH + 1:
            high += 1
        near = marked_near = 0
        for j in range(np.uint64(low), np.uint64(high)):  # unsigned indices let the loop vectorise
            within = (x[j] - x[i]) ** 2 + (y[j] - y[i]) ** 2 <= reach * reach
            near += within
            marked_near += within & marked[j]
        tally(counts, robot[i], near - 1, marked_near - marked[i])


def _count(rows: pl.DataFrame, robots: int, reach: float, progress: Callable[[float], None]) -> Columns:
    """Rows are sorted by frame and then by narrow strips, so that those in reach lie close on either side."""
    arrays = tuple(rows[name].to_numpy() for name in ("x", "y", "robot", "marked"))
    along = max(arrays[:2], key=np.ptp)
    strips = np.minimum((along - along.min()) / reach * STRIPS_IN_REACH, 2**35)
    keys = rows["frame"].to_numpy().astype(np.int64) << 36 | strips.astype(np.int64)
    order = np.argsort(keys)
    keys, arrays = keys[order], tuple(array[order] for array in arrays)
    counts: Any = jit.columns(Counts, robots)
    stride = max(1, SLICE_PAIRS // int(np.bincount(rows["frame"].to_numpy()).max()))
    for first in range(0, len(rows), stride):
        progress(first / len(rows))
        _sweep(counts, keys, arrays, float(reach), first, min(first + stride, len(rows)))
    return counts._asdict()


def _truths(rows: pl.DataFrame) -> Columns:
    """For each individual, the number of others present, summed over the frames in which it appears."""
    robot, frame, marked = (rows[name].to_numpy() for name in ("robot", "frame", "marked"))
    return {
        "others": np.bincount(robot, np.bincount(frame)[frame] - 1),
        "marked_others": np.bincount(robot, np.bincount(frame, marked)[frame] - marked),
        "marked": np.bincount(robot, marked) > 0,
    }


def _individuals(
    names: pl.Series, counts: Columns, truths: Columns, disc: float, area: float | None
) -> pl.DataFrame:
    estimates = estimate(counts, Scale(sensing_area=disc))
    columns = {
        "robot": names,
        "marked": truths["marked"],
        **counts,
        **{name: estimates[name] for name in ("encounter_rate", "density", "marked_density", "fraction")},
        "true_fraction": true_fraction(pl.Series(truths["marked_others"]), pl.Series(truths["others"])),
    }
    if area:
        columns["true_density"] = true_density(truths["others"] / counts["rounds"], area)
    return as_frame(columns)
