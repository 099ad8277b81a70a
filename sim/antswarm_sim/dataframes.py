"""Polars, made safe for Ctrl-C. Every other module takes `pl` from here."""

import signal
from collections.abc import Mapping
from typing import Any

import polars as pl

__all__ = ["as_frame", "pl"]

# Importing Polars makes the system restart any wait that Ctrl-C interrupts, so Python would never see it.
if hasattr(signal, "siginterrupt"):
    signal.siginterrupt(signal.SIGINT, True)


def as_frame(table: pl.DataFrame | Mapping[str, Any]) -> pl.DataFrame:
    """A data frame in which NaN is a missing value."""
    return pl.DataFrame(table).with_columns(pl.selectors.float().fill_nan(None))
