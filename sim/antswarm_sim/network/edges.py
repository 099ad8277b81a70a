"""Reads an edge list: two node ids a row, and perhaps more columns, which are ignored."""

import logging
import re
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from antswarm_sim.delimited.fields import MISSING, Ids, find_columns, find_ids, is_number, plain_name
from antswarm_sim.delimited.table import SPACES, Table
from antswarm_sim.errors import BadInput
from antswarm_sim.network.graphs import WholeGraph

NODE = "node|vertex|id|user|protein|numericid|v"
ENDS = (
    rf"(?:source|src|from|start|head)(?:{NODE})?(?:id)?|(?:{NODE})[1a]|u|i",
    rf"(?:target|dst|dest|destination|to|end|tail)(?:{NODE})?(?:id)?|(?:{NODE})[2b]|v|j",
)
ROW_NUMBERS = ("", "id", "index", "edge", "edgeid")
OTHER_FORMATS = {
    "Pajek": r"\*vertices\b",
    "DIMACS": r"p (?:edge|col|sp) \d",
    "XML": r"<\?xml|<graphml",
    "GML or DOT": r"(?:strict )?(?:di)?graph\b.*\s*[\[{]\s*$",
    "JSON": r'[\[{]\s*["\[{]',
}
MAX_PREAMBLE = 20  # rows of titles and headers
NEARLY_ALL = 0.9


def read_edges(path: Path, start: Any = None, columns: tuple[str, str] | None = None) -> WholeGraph:
    table = Table(path)
    for name, sign in OTHER_FORMATS.items():
        if re.search(rf"(?im)^(?:{sign})", "\n".join(table.first_lines[:MAX_PREAMBLE])):
            raise BadInput(f"{path} looks like {name}; save it as an edge list, with two ids a row")
    after, ends, width = _layout(table, columns)
    ids = Ids()
    for block in table.rows(after, ends, width):
        if len(short := block.filter(pl.any_horizontal(pl.col(*map(str, ends)).is_null()))):
            raise table.refusal(short["line"][0], "an edge needs two nodes")
        for end in ends:
            ids.add(block[str(end)])
    blocks, names = ids.numbered()
    del ids
    if not len(names):
        raise BadInput(f"{path} has no edges")
    _check_stray_words(path, names)
    sources, targets = np.concatenate(blocks[::2]), np.concatenate(blocks[1::2])
    del blocks
    return WholeGraph(
        (sources, targets), names, None if start is None else find_ids([start], names, table)[0]
    )


def _layout(table: Table, columns: tuple[str, str] | None) -> tuple[int, list[int], int | None]:
    """The last line above the edges, the columns of their ends, and the header's width if there is one."""
    after, ends, width = find_columns(table, columns) if columns else _usual_header(table)
    rows = {line: fields for line, fields in table.head.items() if line > after}
    titles = _titles(rows, ends)
    for line in titles:
        after, header = line, rows.pop(line)
        if not width and not columns and len(header) > 2 and plain_name(header[0]) in ROW_NUMBERS:
            ends = [1, 2]
    if not width and not columns and rows:
        _check_shape(table, rows)
    return after, ends, width


def _usual_header(table: Table) -> tuple[int, list[int], int | None]:
    """A row that names both ends in a usual way, with words that are not ids further down."""
    rows = list(table.head.items())
    for index, (line, fields) in enumerate(rows[:MAX_PREAMBLE]):
        found = [[i for i, name in enumerate(fields) if re.fullmatch(end, plain_name(name))] for end in ENDS]
        if all(found):
            ends = [found[0][0], found[1][0]]
            others = {field for _, row in rows[:index] + rows[index + 1 :] for field in row}
            if not others & {fields[end] for end in ends}:
                return line, ends, len(fields)
    return 0, [0, 1], None


def _titles(rows: dict[int, list[str]], ends: list[int]) -> list[int]:
    """The leading lines that hold no edge: a lone field, or words of their own above numeric ids."""
    pairs = [[fields[end] for end in ends if end < len(fields)] for fields in rows.values()]
    numeric = [len(pair) == 2 and all(map(is_number, pair)) for pair in pairs]
    first_numeric = numeric.index(True) if any(numeric) else len(pairs)
    numeric_ids = 0 < NEARLY_ALL * (len(pairs) - first_numeric) <= sum(numeric)
    titles = []
    for index, (line, pair) in enumerate(zip(rows, pairs[:MAX_PREAMBLE], strict=False)):
        words = {field for field in pair if not is_number(field)}
        later = {field for pair in pairs[first_numeric:] for field in pair}
        if len(pair) == 2 and all(pair) and not (numeric_ids and index < first_numeric and not words & later):
            break
        if any(map(is_number, pair)):
            logging.getLogger("antswarm").info("Line %d is taken for a title, not an edge.", line)
        titles.append(line)
    return titles


def _check_shape(table: Table, rows: dict[int, list[str]]) -> None:
    """Without a header, only even rows show that the first two fields are the ends."""
    widths = {}
    for line, fields in rows.items():
        has_weight = len(fields) == 3 and (is_number(fields[2]) or table.separator != SPACES)
        has_attributes = len(fields) > 2 and fields[2].startswith("{")
        widths[line] = 2 if has_weight or has_attributes else max(2, len(fields))
    usual = next(iter(widths.values()))
    advice = "if the first two columns are the ends, give --source 1 --target 2"
    if uneven := [line for line, width in widths.items() if width != usual]:
        raise table.refusal(uneven[0], f"rows differ in length, as in an adjacency list; {advice}")
    if usual > 4 and usual - len(rows) in (0, 1):
        raise BadInput(f"{table.path} is square, like an adjacency matrix; {advice}")


def _check_stray_words(path: Path, names: pl.Series) -> None:
    words = names.filter(~names.str.contains(r"^-?[0-9.]+$"))
    if 0 < len(words) <= (1 - NEARLY_ALL) * len(names):
        if len(missing := words.filter(words.str.contains(MISSING))):
            raise BadInput(f"{path} has the missing value {missing[0]!r} for a node; remove those rows")
        logging.getLogger("antswarm").warning(
            "Most ids are numbers, but %d, such as %r, are not. They count as nodes.", len(words), words[0]
        )
