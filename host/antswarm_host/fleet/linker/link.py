"""Prints a program as a few small files, with a map from their lines back to the source."""

import ast
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from python_minifier import unparse

from antswarm_host.fleet.linker.naming import shorten
from antswarm_host.fleet.linker.shrink import shrink
from antswarm_host.fleet.linker.sources import is_ours, read_program
from antswarm_host.fleet.linker.symbols import Statement, bound_by, names_in, resolve
from antswarm_host.fleet.program import PART_PREFIX, Origin, Program

PART_BYTES = 3000  # a board compiles a whole file at once, in several times its size of heap


@dataclass
class _Text:
    """Lines of output, with the origin of each."""

    lines: list[str] = field(default_factory=list)
    origins: list[Origin | None] = field(default_factory=list)

    def __add__(self, other: "_Text") -> "_Text":
        return _Text(self.lines + other.lines, self.origins + other.origins)

    def __len__(self) -> int:
        return sum(len(line.encode()) + 1 for line in self.lines)


def link(main: str, folders: Sequence[Path] = ()) -> Program:
    """`main` with all that it needs. Users' modules, from `folders`, keep their files and their names."""
    modules = read_program(main, folders)
    users = [module for module in modules if module.is_users]
    users_imports = [
        node
        for module in users
        for node in ast.walk(module.tree)
        if isinstance(node, ast.ImportFrom) and is_ours(node.module)
    ]
    statements = resolve(modules)
    statements = shrink(statements, {alias.name for node in users_imports for alias in node.names})
    functions = {id(inner): name for s in statements for inner, name in _functions(s.node, "<module>")}
    library = [statement for statement in statements if statement.module != "main"]
    groups = list(_inseparable(library))
    spellings = shorten([statement.node for statement in statements])

    sizes: Counter[str] = Counter()

    def printed(group: Sequence[Statement]) -> _Text:
        whole = _Text()
        for statement in group:
            whole += (text := _print(statement, functions))
            sizes[statement.module] += len(text)
        return whole

    parts = [_Text()]
    for text in map(printed, groups):
        if parts[-1].lines and len(parts[-1]) + len(text) > PART_BYTES:
            parts.append(_glue(f"from {PART_PREFIX}{len(parts) - 1} import*"))
        parts[-1] += text
    texts = {f"{PART_PREFIX}{number}": part for number, part in enumerate(parts)}
    *earlier, last = texts
    for node in users_imports:
        node.module = last
        for alias in node.names:
            alias.name = spellings[alias.name]
    for module in users:
        functions |= {id(inner): name for inner, name in _functions(module.tree, "<module>")}
        texts[module.name] = printed([Statement(module.name, node) for node in module.tree.body])
    # Imported one by one, since a chain of imports would overflow a small stack.
    opening = f"import {','.join(earlier)};" * bool(earlier) + f"from {last} import*"
    texts["main"] = _glue(opening) + printed([s for s in statements if s.module == "main"])
    return Program(
        files={f"{name}.py": "\n".join(text.lines) for name, text in texts.items()},
        origins={f"{name}.py": text.origins for name, text in texts.items()},
        names={
            "." * symbol.startswith(".") + short: _original(symbol)
            for symbol, short in spellings.items()
            if "@" not in symbol
        },
        sizes=dict(sizes),
    )


def _original(symbol: str) -> str:
    return re.findall(r"\w+", symbol)[-1]


def _glue(line: str) -> _Text:
    return _Text([line], [None])


def _inseparable(statements: Sequence[Statement]) -> Iterator[list[Statement]]:
    """Runs of statements that must share a file, because one uses what a later one defines."""
    defined_at = {
        symbol: i for i, statement in enumerate(statements) for symbol in bound_by([statement.node])
    }
    start = reach = 0
    for i, statement in enumerate(statements):
        reach = max(reach, i, *(defined_at.get(symbol, 0) for symbol in names_in(statement.node)))
        if reach == i:
            yield list(statements[start : i + 1])
            start = i + 1


def _functions(node: ast.AST, function: str) -> Iterator[tuple[ast.AST, str]]:
    """Each statement with the name of the function that it is in."""
    if isinstance(node, ast.FunctionDef):
        function = _original(node.name)
    yield node, function
    for inner in ast.iter_child_nodes(node):
        if not isinstance(inner, ast.expr):
            yield from _functions(inner, function)


def _print(statement: Statement, functions: dict[int, str]) -> _Text:
    text = unparse(ast.Module([statement.node], []))
    lines = text.split("\n")
    origins: list[Origin | None] = [None] * len(lines)
    for before, after in zip(ast.walk(statement.node), ast.walk(ast.parse(text).body[0]), strict=True):
        if isinstance(before, ast.stmt) and isinstance(after, ast.stmt):
            first, last = before.lineno, before.lineno
            if other := origins[after.lineno - 1]:
                first, last = min(first, other.first_line), max(last, other.last_line)
            origins[after.lineno - 1] = Origin(f"{statement.module}.py", first, last, functions[id(before)])
    return _Text(lines, origins)
