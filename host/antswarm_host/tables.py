"""Tables on disk, for every command that writes one."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from antswarm_host.files import replacing
from antswarm_sim.dataframes import as_frame, pl

FORMULA_START = r"^(\s*[=+\-@]|[\t\r])"


def evenly(frame: pl.DataFrame, most: int) -> pl.DataFrame:
    """At most so many rows, from all through the frame."""
    return frame.gather_every(max(1, -(-len(frame) // most)))


def write_csv(table: pl.DataFrame | Mapping[str, Any], path: Path | str) -> None:
    """Missing values are empty, and truth values 0 or 1.

    Text that a spreadsheet would run as a formula gets a leading apostrophe.
    """
    frame = as_frame(table).with_columns(
        pl.selectors.boolean().cast(pl.Int8), pl.selectors.string().str.replace(FORMULA_START, "'$1")
    )
    with replacing(Path(path)) as draft, draft.open("wb") as file:
        frame.write_csv(file)


def write_parquet(table: pl.DataFrame | Mapping[str, Any], path: Path | str) -> None:
    packed = io.BytesIO()  # Polars would call a full disk a fault in the data
    as_frame(table).write_parquet(packed)
    with replacing(Path(path)) as draft:
        draft.write_bytes(packed.getbuffer())
