"""Splits a text file into rows of fields, a block at a time."""

import bz2
import csv
import gzip
import lzma
import re
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from antswarm_sim.dataframes import pl
from antswarm_sim.errors import BadInput

BLOCK_CHARACTERS = 1 << 22
MAX_LINE_CHARACTERS = 1 << 20
MAX_BYTES = 10_000_000_000
MAX_LINES = 150_000_000
MAX_COLUMNS = 1000
HEAD_LINES = 1000
OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
SEPARATORS = "\t;|,"  # where several fit, the first is the least likely to be part of a value
SPACES = " "
PADDING = ' \t"\xa0'
NOT_SEPARATORS = r'"[^"]*"|\{.*\}|(?<=[,;])\t|\s#\s.*'
TWO_SPACED_NUMBERS = r"\s*\d+ +(?!\d{3}\t\d+ \d{3})\d+\s"  # as in "1 2<tab>0,5", but not "1 200<tab>3 400"
OTHER_COMMENTS = r"%(?:[^0-9A-F\n]|.[^0-9A-F\n]|.?$)|//|```|sep="  # %C3 begins a percent-encoded name
COMMENT = rf"(?m)^[ \t]*(?:#|{OTHER_COMMENTS}).*"
COMMENT_AMONG_HASHTAGS = rf"(?m)^[ \t]*(?:#(?:[ \t#]|$)|{OTHER_COMMENTS}).*"


class Table:
    """`head` maps the first line numbers to their fields, and `comments` to those of commented lines."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._blocks = _blocks(path)
        self._first, self._first_count = next(self._blocks, ("", 0))
        self.first_lines = self._first.split("\n", HEAD_LINES)[:-1]
        self._comment = COMMENT_AMONG_HASHTAGS if _has_hashtags(self.first_lines) else COMMENT
        lines = dict(enumerate(self.first_lines, 1))
        data = {n: line for n, line in lines.items() if line.strip() and not re.match(self._comment, line)}
        if not data:
            raise BadInput(f"{path} has no rows")
        self.separator = _separator(list(data.values()))
        self.head = {n: fields for n, line in data.items() if (fields := self._fields(line))}
        self.comments = {n: self._fields(line.lstrip("#% ")) for n, line in lines.items() if n not in data}

    def rows(
        self, after: int, columns: Sequence[int], width: int | None, floats: Sequence[int] = ()
    ) -> Iterator[pl.DataFrame]:
        """Blocks of the rows below line `after`: "line", and the text of `columns` under their numbers.

        An empty field is null, and empty rows are left out. A row with more fields than `width` is refused.
        `floats` come as numbers from each block in which they are all written plainly.
        """
        wanted = sorted({*columns, *([width] if width else [])})
        first_line = after + 1
        for text, lines in chain(
            [(self._first.split("\n", after)[-1], self._first_count - after)], self._blocks
        ):
            block = self._split(self._without_comments(text), wanted, floats, first_line)
            if width and len(wide := block.drop_nulls(str(width))):
                raise self.refusal(wide["line"][0], f"there are more fields than the header's {width}")
            first_line += lines
            yield block.filter(pl.any_horizontal(pl.exclude("line").is_not_null()))

    def refusal(self, line: int, problem: str) -> BadInput:
        return BadInput(f"{self.path}, line {line}: {problem}")

    def _fields(self, line: str) -> list[str]:
        if self.separator == SPACES:
            line = re.sub(r"\s#\s.*", "", line).strip().replace("\t", " ")
        try:
            fields = next(csv.reader([line], delimiter=self.separator, skipinitialspace=True))
        except csv.Error as error:
            raise BadInput(f"{self.path} is not a table: {error}") from None
        fields = [field.strip() for field in fields]
        while fields and not fields[-1]:
            fields.pop()
        if len(fields) > MAX_COLUMNS:
            raise BadInput(f"{self.path} is past the limit of {MAX_COLUMNS:,} columns")
        return fields

    def _without_comments(self, text: str) -> str:
        """Comments are blanked and not removed, so that messages give the right line numbers."""
        if any(mark in text for mark in "#%/`="):
            text = pl.Series([text]).str.replace_all(self._comment, "")[0]
        if self.separator == SPACES:
            trimmed = pl.Series([text]).str.replace_all(r"(?m)[ \t]#[ \t].*|^[ \t]+", "")
            text = trimmed.str.replace_all(r"[ \t]{2,}|\t", SPACES)[0]
        return text

    def _split(self, text: str, columns: list[int], floats: Sequence[int], first_line: int) -> pl.DataFrame:
        separator = re.escape(self.separator)
        quoted_separator = rf'(?m)(?:^|{separator}) *"[^"\n{separator}]*(?:[\n{separator}]|"")'
        if '"' in text and pl.Series([text]).str.contains(quoted_separator)[0]:
            return self._split_quoted(text, columns, first_line)
        header = self.separator.join(map(str, range(max(columns) + 1)))
        read = partial(
            pl.read_csv,
            f"{header}\n{text}".encode(),
            separator=self.separator,
            columns=columns,
            quote_char=None,
            infer_schema=False,
            truncate_ragged_lines=True,
        )
        try:
            block = read(schema_overrides=dict.fromkeys(map(str, floats), pl.Float64))
        except pl.exceptions.ComputeError:
            block = read()
        if any(padding in text for padding in PADDING if padding != self.separator):
            block = block.with_columns(pl.col(pl.String).str.strip_chars(PADDING).replace("", None))
        return block.with_row_index("line", first_line)

    def _split_quoted(self, text: str, columns: list[int], first_line: int) -> pl.DataFrame:
        """Split slowly but fully, for quoted fields that hold a separator, a line break or a quote."""
        lines = (line + "\n" for line in text.split("\n"))
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True)
        rows, line = [], first_line
        try:
            for fields in reader:
                fields += [""] * (columns[-1] + 1 - len(fields))
                rows.append((line, *(fields[column].strip() or None for column in columns)))
                line = first_line + reader.line_num
        except csv.Error:
            raise self.refusal(line, "a quotation mark is out of place, or never closed") from None
        schema = {"line": pl.UInt32, **dict.fromkeys(map(str, columns), pl.String)}
        return pl.DataFrame(rows, schema, orient="row")


def _blocks(path: Path) -> Iterator[tuple[str, int]]:
    """Whole lines, and how many. Bytes that are not UTF-8 become escapes, which keeps names different."""
    characters = lines = 0
    opener = OPENERS.get(path.suffix.lower(), open)
    try:
        with opener(path, "rt", encoding="utf-8-sig", errors="backslashreplace") as file:
            while text := file.read(BLOCK_CHARACTERS):
                rest = file.readline(MAX_LINE_CHARACTERS)
                characters += len(text)
                text += rest if (rest or text).endswith("\n") else rest + "\n"
                lines += (count := text.count("\n"))
                to_whole_file = max(1, path.stat().st_size / characters)  # to refuse a huge file early
                if "\0" in text[:HEAD_LINES]:
                    raise BadInput(f"{path} is not UTF-8 text; save it as CSV in UTF-8")
                if len(rest) == MAX_LINE_CHARACTERS:
                    raise BadInput(f"{path} has a line past the limit of {MAX_LINE_CHARACTERS:,} characters")
                if to_whole_file * max(characters / MAX_BYTES, lines / MAX_LINES) > 1:
                    raise BadInput(
                        f"{path} is past the limit of {MAX_BYTES:,} bytes or about {MAX_LINES:,} lines"
                    )
                yield text, count
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise BadInput(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None


def _has_hashtags(lines: list[str]) -> bool:
    """Whether names begin with #, so that a line which does is not a comment."""
    leading = sum(bool(re.match(r"#\w", line)) for line in lines)
    return 2 * leading > len(lines) > 4 or any(re.match(r"#\w\S*[\s,;|]+#\w", line) for line in lines)


def _separator(lines: list[str]) -> str:
    """The separator that most lines hold equally often, or else runs of spaces and tabs."""
    sample = lines[:: len(lines) // 100 + 1]
    bare = [re.sub(NOT_SEPARATORS, "_", line[:10_000]).strip(" ") for line in sample]
    if 2 * sum(bool(re.match(TWO_SPACED_NUMBERS, line)) for line in bare) > len(bare):
        return SPACES

    def agreement(separator: str) -> int:
        counts = Counter(filter(None, (line.rstrip("\t").count(separator) for line in bare)))
        return max(counts.values()) if 2 * counts.total() >= len(bare) else 0

    best = max(SEPARATORS, key=agreement)
    return best if agreement(best) else SPACES
