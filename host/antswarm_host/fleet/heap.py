"""How much of a micro:bit's heap a program needs. The board compiles its source there, a file at a time.

The costs are upper bounds, fitted to the maker's image. What the code allocates as it runs is not known.
"""

import ast
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from antswarm_host.boards.family import HEAP_BYTES

RUNNING_BYTES = 8000  # the interpreter's own, the radio's queue, the record, and a trial under way
KEPT_PER_BYTE, KEPT_PER_NODE, KEPT_PER_FUNCTION, KEPT_PER_CLASS = 1.55, 0.6, 35, 130
COMPILING_PER_NODE, COMPILING_PER_SCOPE = 10, 150
FUNCTIONS = (ast.FunctionDef, ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


class FreeHeap(NamedTuple):
    """In bytes. If either is negative, the program does not fit."""

    booting: int  # at the tightest moment
    running: int


def free_heap(files: Mapping[str, str]) -> FreeHeap:
    kept = most = 0.0
    for name, tree in _in_loading_order("main.py", {name: ast.parse(text) for name, text in files.items()}):
        nodes = [node for node in ast.walk(tree) if isinstance(node, ast.stmt | ast.expr)]
        functions = sum(isinstance(node, FUNCTIONS) for node in nodes)
        classes = sum(isinstance(node, ast.ClassDef) for node in nodes)
        kept += KEPT_PER_BYTE * len(files[name].encode()) + KEPT_PER_NODE * len(nodes)
        kept += KEPT_PER_FUNCTION * functions + KEPT_PER_CLASS * classes
        most = max(most, kept + COMPILING_PER_NODE * len(nodes) + COMPILING_PER_SCOPE * (functions + classes))
    return FreeHeap(round(HEAP_BYTES - most), round(HEAP_BYTES - kept - RUNNING_BYTES))


def _in_loading_order(name: str, unloaded: dict[str, ast.Module]) -> Iterator[tuple[str, ast.Module]]:
    if tree := unloaded.pop(name, None):
        yield name, tree
        for node in ast.walk(tree):
            if isinstance(node, ast.Import | ast.ImportFrom):
                for module in (
                    [node.module] if isinstance(node, ast.ImportFrom) else [a.name for a in node.names]
                ):
                    yield from _in_loading_order(f"{module}.py", unloaded)
