"""Tracked individuals as robots: each frame is a round, and the others within range are its encounters."""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from antswarm_density import Counts, tally
from antswarm_sim import jit
from antswarm_sim.delimited.fields import MISSING, DecimalMark, Ids, find_ids
from antswarm_sim.delimited.records import records
from antswarm_sim.delimited.table import Table
from antswarm_sim.errors import BadInput
from antswarm_sim.estimates import Scale, estimate
from antswarm_sim.limits import check_limits

SLICE_PAIRS = 50_000_000  # compiled code cannot be interrupted
YES = ("1", "1.0", "true", "t", "yes", "y", "x", "marked")
NO = ("0", "0.0", "false", "f", "no", "n", "unmarked")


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
    frames = rows["frame"].n_unique()
    if frames == len(rows) and len(names) > 1:
        raise BadInput(f"no two individuals share a value of {time!r}; name the column of frame numbers")
    counts = _count(rows, len(names), range, progress)
    others = _others_present(rows)
    disc = math.pi * range**2
    met, could_meet = int(counts.encounters.sum()), int(others["others"].sum())  # type: ignore[attr-defined]
    individuals = _individuals(names, counts, others, disc, area)
    if not (len(marked) or marked_column):
        individuals = individuals.drop(pl.selectors.matches("marked|fraction"))
    return Tracks(
        individuals=individuals,
        frames=frames,
        skipped_rows=skipped,
        mean_present=len(rows) / frames,
        encounter_rate=met / len(rows),
        density=met / len(rows) / disc,
        true_density=could_meet / len(rows) / area if area else None,
        sensing_area=met / could_meet * area if area and could_meet else None,
    )


def _read(
    table: Table, texts: dict[str, str], numbers: dict[str, str], decimal: DecimalMark | None
) -> tuple[pl.DataFrame, pl.Series, int]:
    ids, blocks, skipped = Ids(), [], 0
    complete = pl.all_horizontal(~pl.col("id", "time").str.contains(MISSING), pl.col("x", "y").is_finite())
    for block in records(table, texts, numbers, decimal):
        whole = block.filter(complete)
        skipped += len(block) - len(whole)
        ids.add(whole["id"])
        blocks.append(whole.drop("id").with_columns([_truth(table, whole)] if "marked" in texts else []))
    robots, names = ids.numbered()
    if not len(names):
        raise BadInput(f"{table.path} has no row with an id in {texts['id']!r}, a time and a position")
    if skipped:
        logging.getLogger("antswarm").info(
            "%d rows lack an id, a time or a position, and count as absent.", skipped
        )
    rows = pl.concat(blocks).with_columns(robot=np.concatenate(robots))
    return rows.with_columns(frame=_frames(rows["time"])).drop("time"), names, skipped


def _frames(times: pl.Series) -> pl.Series:
    """A number for each distinct time. Their order does not matter, so timestamps may stay text."""
    as_numbers = times.cast(pl.Int64, strict=False)
    if as_numbers.has_nulls():
        as_numbers = times.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    return (times if as_numbers.has_nulls() else as_numbers).rank("dense")


def _truth(table: Table, block: pl.DataFrame) -> pl.Series:
    words = block["marked"].str.to_lowercase().fill_null(NO[0])
    if len(bad := block.filter(~words.is_in(YES + NO))):
        raise table.refusal(
            bad["line"][0], f"{bad['marked'][0][:40]!r} is not 1 or 0, true or false, yes or no"
        )
    return words.is_in(YES)


def _without_repeats(table: Table, rows: pl.DataFrame, names: pl.Series) -> pl.DataFrame:
    sighting = pl.col("frame").cast(pl.Int64) * len(names) + pl.col("robot")
    if rows.select(sighting.n_unique()).item() == len(rows):
        return rows
    rows = rows.unique(["frame", "robot", "x", "y", "marked"], keep="first", maintain_order=True)
    if len(twice := rows.filter(~sighting.is_first_distinct())):
        name = names[twice["robot"][0]]
        raise table.refusal(
            twice["line"][0], f"id {name!r} appears twice in one frame; check --id and --time"
        )
    return rows


@jit.kernel
def _sweep(counts: Counts, rows: Any, reach: float, first: int, last: int) -> None:
    """Rows are sorted by frame and then by x, so those in reach lie close by on either side."""
    frame, x, y, robot, marked = rows
    for i in range(first, last):
        others = marked_others = 0
        for step in (-1, 1):
            j = i + step
            while 0 <= j < len(x) and frame[j] == frame[i] and abs(x[j] - x[i]) <= reach:
                near = (x[j] - x[i]) ** 2 + (y[j] - y[i]) ** 2 <= reach * reach
                others += near
                marked_others += near & marked[j]
                j += step
        tally(counts, robot[i], others, marked_others)


def _count(rows: pl.DataFrame, robots: int, reach: float, progress: Callable[[float], None]) -> Counts:
    along, across = sorted("xy", key=lambda axis: -rows[axis].to_numpy().std())
    rows = rows.select("frame", along, across, "robot", "marked").sort("frame", along)
    arrays = tuple(column.to_numpy(writable=True) for column in rows)
    counts = jit.columns(Counts, robots)
    stride = max(1, SLICE_PAIRS // int(np.bincount(arrays[0]).max()))
    for first in range(0, len(rows), stride):
        _sweep(counts, arrays, float(reach), first, min(first + stride, len(rows)))
        progress(min(first + stride, len(rows)) / len(rows))
    return counts


def _others_present(rows: pl.DataFrame) -> pl.DataFrame:
    """For each individual, the others in all its frames together: the truth that it samples."""
    marked = pl.col("marked").cast(pl.Int64)
    return (
        rows.with_columns(
            others=pl.len().over("frame").cast(pl.Int64) - 1,
            marked_others=marked.sum().over("frame") - marked,
        )
        .group_by("robot")
        .agg(pl.col("others", "marked_others").sum(), pl.col("marked").any())
        .sort("robot")
    )


def _individuals(
    names: pl.Series, counts: Counts, others: pl.DataFrame, disc: float, area: float | None
) -> pl.DataFrame:
    raw = counts._asdict()  # type: ignore[attr-defined]
    estimates = estimate(raw, Scale(sensing_area=disc))
    whole = names.cast(pl.Int64, strict=False)
    columns = {
        "robot": whole if whole.cast(pl.String).equals(names) else names,
        "marked": others["marked"],
        **raw,
        **{name: estimates[name] for name in ("encounter_rate", "density", "marked_density", "fraction")},
        "true_fraction": others["marked_others"] / others["others"],
    }
    if area:
        columns["true_density"] = others["others"] / raw["rounds"] / area
    return pl.DataFrame(columns).with_columns(pl.selectors.float().fill_nan(None))
