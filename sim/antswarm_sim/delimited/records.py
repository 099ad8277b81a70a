"""The rows of a table with named columns, some of text and some of numbers."""

from collections.abc import Iterator, Mapping

from antswarm_sim.dataframes import pl
from antswarm_sim.delimited.fields import DecimalMark, decimal_mark, find_columns, is_number, to_numbers
from antswarm_sim.delimited.table import SPACES, Table
from antswarm_sim.errors import BadInput

MAX_HEADER_ROWS = 4  # units and other names, below the column names
SUMMARY = r"(?i)^(?:(?:grand )?totals?|sum|mean|average):?$"


def records(
    table: Table, texts: Mapping[str, str], numbers: Mapping[str, str], decimal: DecimalMark | None
) -> Iterator[pl.DataFrame]:
    """Blocks with "line" and the keys of both mappings, whose values name the file's columns."""
    after, found, width = find_columns(table, [*texts.values(), *numbers.values()])
    columns = dict(zip([*texts, *numbers], found, strict=True))
    below = [line for line in table.head if line > after]
    for line in below[:MAX_HEADER_ROWS]:
        if any(map(is_number, table.head[line])):
            break
        after = line
    body = [table.head[line] for line in below if line > after]
    sample = [row[columns[name]] for row in body for name in numbers if columns[name] < len(row)]
    decimal = decimal or decimal_mark(table, pl.Series(sample, dtype=pl.String))
    floats = [columns[name] for name in numbers if decimal == "point"]
    # Between spaces an empty field cannot be seen, and would shift the fields after it.
    last = [width - 1] if width and table.separator == SPACES else []
    empty = True
    for block in table.rows(after, [0, *found, *last], width, floats):
        if last and len(short := block.filter(pl.col(str(last[0])).is_null())):
            raise table.refusal(short["line"][0], f"there are fewer fields than the header's {width}")
        if block["0"].dtype == pl.String and (block["0"] >= "A").any():
            block = block.filter(~pl.col("0").str.contains(SUMMARY).fill_null(False))
        block = block.select("line", **{name: str(column) for name, column in columns.items()})
        empty = empty and not len(block)
        yield block.with_columns(to_numbers(table, block, name, decimal) for name in numbers)
    if empty:
        raise BadInput(f"{table.path} has no rows below its header")
