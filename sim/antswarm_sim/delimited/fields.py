"""What a table's fields mean: column names, ids and numbers."""

import re
from collections.abc import Sequence
from typing import Literal

import numpy as np

from antswarm_sim.dataframes import pl
from antswarm_sim.delimited.table import Table
from antswarm_sim.errors import BadInput

DecimalMark = Literal["point", "comma"]

MAX_HEADER_LINE = 200
MISSING = r"(?i)^(?:na|n/a|[+-]?nan|[+-]?inf(?:inity)?|null|none|[-?.]|#n/a|#[a-z/0]+[!?])$"
GROUPING = "[ '\xa0\u202f]"
MARKS: dict[DecimalMark, tuple[str, str]] = {
    "point": (r"\.", ","),
    "comma": (",", r"\."),
}  # decimal, thousands


def plain_name(name: str) -> str:
    return re.sub(r"[\s_.\-:]+", "", name).casefold()


def is_number(field: str) -> bool:
    return bool(re.fullmatch(rf"[+-]?[.,]?\d(?:[\d.,]|{GROUPING})*(?:[eE][+-]?\d+)?", field))


def find_columns(table: Table, names: Sequence[str]) -> tuple[int, list[int], int | None]:
    """The header's line, where each of `names` is in it, and its width. Names may be numbers from 1."""
    wanted = set(map(plain_name, names))
    if len(wanted) < len(names):
        raise BadInput(f"one column is named twice among {', '.join(names)}")
    if all(name.isdecimal() and 0 < int(name) <= max(map(len, table.head.values())) for name in names):
        return 0, [int(name) - 1 for name in names], None
    lines = table.head | table.comments

    def likeness(line: int) -> tuple[int, bool, int]:
        named = {spelling(field) for field in lines[line] for spelling in (plain_name, _without_unit)}
        return len(wanted & named), line in table.head, len(lines[line])

    line = max((line for line in lines if line <= MAX_HEADER_LINE), key=likeness, default=min(lines))
    return line, [_find_column(table, lines[line], name) for name in names], len(lines[line])


def _without_unit(name: str) -> str:
    return plain_name(re.sub(r"[(\[/].*", "", name))


def _find_column(table: Table, header: list[str], name: str) -> int:
    for spelling in (str, plain_name, _without_unit):
        found = [i for i, column in enumerate(header) if spelling(column) in (name, plain_name(name))]
        if len(found) > 1:
            raise BadInput(f"{table.path} has {len(found)} columns named {name!r}; give columns by number")
        if found:
            return found[0]
    raise BadInput(f"{table.path} has no column {name!r}; it has {', '.join(header)[:300]}")


def decimal_mark(table: Table, values: pl.Series) -> DecimalMark:
    """The decimal mark with which most `values` parse. Among whole numbers, 1,234 fits either mark."""
    fits = {mark: values.str.contains(_number(mark)) for mark in MARKS}
    if fits["point"].sum() != fits["comma"].sum():
        return max(fits, key=lambda mark: fits[mark].sum())
    numbers = values.filter(fits["point"])
    marked = numbers.filter(numbers.str.contains("[.,]"))
    if not len(marked) or ("." in marked[0] and table.separator == ","):
        return "point"
    if len(marked) == len(numbers) and table.separator != ",":  # small numbers would not be grouped
        return "point" if "." in marked[0] else "comma"
    raise BadInput(f"{table.path}: {marked[0]} may hold decimals or thousands; give --decimal point or comma")


def to_numbers(table: Table, block: pl.DataFrame, column: str, mark: DecimalMark) -> pl.Series:
    """NaN where the value is missing."""
    text = block[column]
    if text.dtype == pl.Float64:
        return text.fill_null(np.nan)
    numbers = text.cast(pl.Float64, strict=False)
    if mark == "comma" or numbers.null_count() > text.null_count():
        fits = text.str.contains(_number(mark))
        if len(bad := block.filter(~fits & ~text.str.contains(MISSING))):
            raise table.refusal(
                bad["line"][0], f"{bad[column][0][:40]!r} is not a number with a decimal {mark}"
            )
        digits = text.str.replace_all(f"{GROUPING}|{MARKS[mark][1]}", "").str.replace(",", ".", literal=True)
        numbers = digits.cast(pl.Float64, strict=False)
    return numbers.fill_null(np.nan)


def _number(mark: DecimalMark) -> str:
    decimal, thousands = MARKS[mark]
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:(?:{thousands}|{GROUPING})[0-9]{{3}})+)"
    return rf"^[+-]?(?:{whole}(?:{decimal}[0-9]*)?|{decimal}[0-9]+)(?:[eE][+-]?[0-9]+)?$"
