"""One piece of a sweep: running it, and joining its result to the others."""

from collections.abc import Callable

import msgspec
import numpy as np

from antswarm_sim.estimates import Columns, Scale
from antswarm_sim.replicates import Result, sample_rounds
from antswarm_sim.run import simulate
from antswarm_sim.scenario import Scenario

Packed = dict[str, tuple[str, tuple[int, ...], bytes]]


class Job(msgspec.Struct, frozen=True):
    scenario: Scenario
    samples: int
    with_scale: bool  # a point needs it once, and it may take a pilot simulation


class Piece(msgspec.Struct):
    """A job's result, in the plain form in which it travels and waits on disk."""

    counts: Packed
    series: Packed
    scale: Scale | None


def run_job(job: Job, check: Callable[[float], None] = lambda share_done: None) -> bytes:
    result = simulate(job.scenario, threads=1, samples=job.samples, progress=check)
    counts = _packed({"marked": result.marked, **result.counts})
    return msgspec.msgpack.encode(
        Piece(counts, _packed(result.series), result.scale if job.with_scale else None)
    )


def joined(scenario: Scenario, samples: int, pieces: list[Piece]) -> Result:
    counts, series = (
        _unpacked([piece.counts for piece in pieces]),
        _unpacked([piece.series for piece in pieces]),
    )
    result = Result(
        scenario,
        counts.pop("marked"),
        counts,
        sample_rounds(scenario.total_rounds, samples),
        series,
    )
    vars(result)["scale"] = pieces[0].scale  # a worker has computed this cached property
    return result


def _packed(columns: Columns) -> Packed:
    return {name: (values.dtype.str, values.shape, values.tobytes()) for name, values in columns.items()}


def _unpacked(parts: list[Packed]) -> Columns:
    return {
        name: np.concatenate(
            [
                np.frombuffer(data, dtype).reshape(shape)
                for dtype, shape, data in (part[name] for part in parts)
            ]
        )
        for name in parts[0]
    }
