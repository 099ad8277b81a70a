"""Numbers the ids in a file. One id may be spelt 1200, 1200.0, 1.2e3 or 1,200; 01200 is another."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from antswarm_sim.delimited.fields import GROUPING
from antswarm_sim.delimited.table import Table
from antswarm_sim.errors import BadInput

WHOLE_AS_FLOAT = r"^-?(?:\d+\.(?:00?|0{4,})|\d(?:\.\d+)?[eE]\+?\d{1,2})$"
WHOLE_IN_GROUPS = rf"^[1-9]\d{{0,2}}(?:(?:(?:,|{GROUPING})\d{{3}})+|\.\d{{3}})$"


def compact(ids: pl.Series) -> pl.Series:
    """As integers, which are smaller and quicker, if that loses nothing."""
    whole = ids.cast(pl.Int64, strict=False)
    padded = ids.str.starts_with("0") & (ids.str.len_bytes() > 1)
    return ids if whole.null_count() > ids.null_count() or padded.any() else whole


def number_ids(blocks: Sequence[pl.Series]) -> tuple[NDArray[np.int32], pl.Series]:
    """Each id in `blocks` as an index into the distinct ids, which are sorted."""
    ids = pl.concat([block.to_frame("id") for block in blocks], how="vertical_relaxed", rechunk=False)["id"]
    if ids.dtype == pl.Int64 and ids.is_between(0, 4 * len(ids)).all():
        values = ids.to_numpy()
        present = np.zeros(values.max(initial=0) + 1, bool)
        present[values] = True
        return (present.cumsum(dtype=np.int32) - 1)[values], pl.Series(np.flatnonzero(present))
    spellings = ids.unique()
    plain = spellings if ids.dtype == pl.Int64 else compact(_plain(spellings))
    numbers = plain.rank("dense").cast(pl.Int32) - 1
    return ids.replace_strict(spellings, numbers, return_dtype=pl.Int32).to_numpy(), plain.unique().sort()


def find_ids(wanted: Sequence[object], ids: pl.Series, table: Table) -> list[int]:
    names = _plain(pl.Series([str(name).strip() for name in wanted], dtype=pl.String))
    texts = ids.cast(pl.String)
    if len(unknown := names.filter(~names.is_in(texts.implode()))):
        raise BadInput(f"{table.path} has no id {unknown[0]!r}")
    return texts.is_in(names.implode()).arg_true().to_list()


def _plain(ids: pl.Series) -> pl.Series:
    text = pl.first()
    value = text.cast(pl.Float64, strict=False)
    is_whole = text.str.contains(WHOLE_AS_FLOAT) & (value == value.floor()) & (value.abs() < 2**53)
    plain = (
        pl.when(is_whole)
        .then(value.cast(pl.Int64, strict=False).cast(pl.String))
        .when(text.str.contains(WHOLE_IN_GROUPS))
        .then(text.str.replace_all(r"\D", ""))
        .otherwise(text)
    )
    return ids.str.normalize("NFC").to_frame().select(plain).to_series()
