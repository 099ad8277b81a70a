"""Reads an edge list: two node ids a row, and perhaps more columns, which are ignored."""

import logging
import re
from pathlib import Path
from typing import Any

import numpy as np

from antswarm_sim.dataframes import pl
from antswarm_sim.delimited.fields import MISSING, find_columns, is_number, plain_name
from antswarm_sim.delimited.ids import Spellings, find_ids, merge_ids
from antswarm_sim.delimited.table import SPACES, Table
from antswarm_sim.errors import BadInput
from antswarm_sim.network.graphs import WholeGraph

NODE = "node|vertex|id|user|gene|protein"
ENDS = (
    rf"(?:source|src|from|start|head)(?:{NODE})?(?:id)?|[a-z]+1|(?:{NODE})a|u|i",
    rf"(?:target|dst|dest|destination|to|end|tail)(?:{NODE})?(?:id)?|[a-z]+2|(?:{NODE})b|v|j",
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

notices = logging.getLogger("antswarm")


def read_edges(path: Path, start: Any = None, columns: tuple[str, str] | None = None) -> WholeGraph:
    table = Table(path)
    for name, sign in OTHER_FORMATS.items():
        if re.search(rf"(?im)^(?:{sign})", "\n".join(table.first_lines[:MAX_PREAMBLE])):
            raise BadInput(f"{path} looks like {name}; save it as an edge list, with two ids a row")
    nodes, names = _read_ends(table, *_layout(table, columns))
    if names.dtype == pl.String:
        _check_stray_words(path, names)
    elif _opens_with_counts(nodes, names):
        notices.info("The first row is taken for the counts of nodes and edges.")
        nodes, names = nodes[:, 1:], names[: nodes[:, 1:].max() + 1]
    return WholeGraph(nodes, names, None if start is None else find_ids([start], names, table)[0])


def _read_ends(table: Table, after: int, ends: list[int], width: int | None) -> tuple[Any, pl.Series]:
    """Two rows of node numbers, and the nodes' ids."""
    spellings, blocks = Spellings(), []
    for block in table.rows(after, ends, width):
        if len(short := block.filter(pl.any_horizontal(pl.col(*map(str, ends)).is_null()))):
            raise table.refusal(short["line"][0], "an edge needs two nodes")
        blocks.append([spellings.number(block[str(end)]) for end in ends])
    numbers, names = merge_ids(spellings.texts)
    if not len(names):
        raise BadInput(f"{table.path} has no edges")
    return numbers[np.hstack(blocks)], names


def _layout(table: Table, columns: tuple[str, str] | None) -> tuple[int, list[int], int | None]:
    """The last line above the edges, the columns of their ends, and the header's width if there is one."""
    after, ends, width = find_columns(table, columns) if columns else _usual_header(table)
    rows = {line: fields for line, fields in table.head.items() if line > after}
    titles = {line: rows.pop(line) for line in _titles(rows, ends)}
    if not (columns or width):
        header = max(titles.values(), key=len, default=[])
        if len(header) > 2 and len(header) == max(map(len, rows.values()), default=0):
            ends = [1, 2] if plain_name(header[0]) in ROW_NUMBERS else ends
            notices.info(
                "Taking columns %r and %r for the ends of each edge.", *(header[end] for end in ends)
            )
        elif rows:
            _check_shape(table, rows)
    return max(titles, default=after), ends, width


def _usual_header(table: Table) -> tuple[int, list[int], int | None]:
    """A row that names both ends in a usual way, with words unlike the ids in the other rows."""
    stems = {line: {field.rstrip("0123456789") for field in fields} for line, fields in table.head.items()}
    for line, fields in table.head.items():
        found = [[i for i, name in enumerate(fields) if re.fullmatch(end, plain_name(name))] for end in ENDS]
        if all(found) and not any(stems[line] & stems[other] - {""} for other in stems if other != line):
            return line, [found[0][0], found[1][0]], len(fields)
        if len(fields) == len(table.head[max(table.head)]):
            break  # this may be the first edge
    return 0, [0, 1], None


def _titles(rows: dict[int, list[str]], ends: list[int]) -> list[int]:
    """The leading lines that hold no edge: a lone field, or words of their own above columns of numbers."""
    body = list(rows.values())[-max(1, len(rows) // 2) :]
    numeric = [
        column
        for column in range(max(map(len, body), default=0))
        if sum(column < len(row) and is_number(row[column]) for row in body) >= NEARLY_ALL * len(body)
    ]
    titles: list[int] = []
    for line, fields in list(rows.items())[:MAX_PREAMBLE]:
        pair = [fields[end] for end in ends if end < len(fields) and fields[end]]
        words = {field for field in pair if not is_number(field)}
        out_of_place = any(c < len(fields) and not is_number(fields[c]) for c in numeric)
        recurs = any(words & set(row) for other, row in rows.items() if other > line)
        if len(pair) == 2 and (recurs or not (words and out_of_place)):
            return titles
        if len(words) < len(pair):
            notices.info("Line %d is taken for a title, not an edge.", line)
        titles.append(line)
    return titles if len(titles) == len(rows) == 1 else []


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


def _opens_with_counts(nodes: Any, names: pl.Series) -> bool:
    first, second = names[nodes[:, 0]]
    return second == nodes.shape[1] - 1 > first >= names[int(nodes[:, 1:].max(initial=0))] > 1


def _check_stray_words(path: Path, names: pl.Series) -> None:
    words = names.filter(~names.str.contains(r"^-?[0-9.]+$"))
    if 0 < len(words) <= (1 - NEARLY_ALL) * len(names):
        if len(missing := words.filter(words.str.contains(MISSING))):
            raise BadInput(f"{path} has the missing value {missing[0]!r} for a node; remove those rows")
        notices.warning(
            "Most ids are numbers, but %d, such as %r, are not. They count as nodes.", len(words), words[0]
        )
