"""Compiles the firmware's own functions with Numba, cached on disk until their source changes."""

import hashlib
import logging
import sys
import threading
from collections import namedtuple
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar

import numba
import numpy as np
import platformdirs
from llvmlite import ir
from numba.core import cgutils, event
from numba.core.caching import FunctionCache
from numba.extending import intrinsic, register_jitable

F = TypeVar("F", bound=Callable[..., Any])
S = TypeVar("S")

# Without Numba's reference counts, loops over tuples of arrays vectorise. Kernels cannot allocate.
OPTIONS = {"_nrt": False, "error_model": "numpy"}

compiling: list[Any] = []  # what Numba is at work on
_registered: set[FunctionType] = set()
_layouts = threading.Lock()


def kernel(function: F) -> F:
    """Compile `function` with every plain function it calls inlined. Define those above it."""
    callees = set(_callees(function))
    _register(callees)
    # Numba watches only the kernel's own file, so each version of the sources gets a folder of its own.
    folder = platformdirs.user_cache_path("antswarm") / "kernels" / _fingerprint({function, *callees})
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        return numba.njit(cache=True, nogil=True, **OPTIONS)(function)
    finally:
        numba.config.CACHE_DIR = usual


def make_callable(function: Any) -> Any:
    """Let compiled code call this plain function."""
    _register({function, *_callees(function)})
    return function


def _register(functions: set[FunctionType]) -> None:
    for function in functions - _registered:
        register_jitable(forceinline=True, **OPTIONS)(function)
    _registered.update(functions)


@intrinsic
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """In a kernel, start loading array[index] into the cache. The index may lie past the end."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.gep(context.make_array(array)(context, builder, arguments[0]).data, arguments[1:])
        flag = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
        read, outer_cache, data = flag(0), flag(2), flag(1)
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, read, outer_cache, data])

    return numba.void(array, index), generate


def columns(state: Callable[..., S], length: int) -> S:
    """A firmware state class as kernels take it: a named tuple of zeroed arrays, an entry a robot."""
    return as_tuple(state(lambda typecode: np.zeros(length, typecode)))


def as_tuple(state: S) -> S:
    """Any object's attributes as a named tuple."""
    with _layouts:
        return _layout(" ".join(vars(state)))(**vars(state))


@cache
def _layout(fields: str) -> Any:
    layout = namedtuple("Columns", fields)  # type: ignore[misc]
    layout.__qualname__ = f"Columns {fields}"  # Numba's cache finds it again through __getattr__
    return layout


def __getattr__(name: str) -> Any:
    if name.startswith("Columns "):
        return _layout(name.removeprefix("Columns "))
    raise AttributeError(name)


def _globals_used(function: Any) -> Iterator[Any]:
    return (function.__globals__.get(name) for name in function.__code__.co_names)


def _callees(function: Any) -> Iterator[FunctionType]:
    """Other kernels count too, as their code is linked into the caller's."""
    for used in _globals_used(function):
        value = getattr(used, "py_func", used)
        if isinstance(value, FunctionType) and value.__module__.startswith("antswarm_"):
            yield value
            yield from _callees(value)


def _fingerprint(functions: set[Any]) -> str:
    files = {__file__, *(sys.modules[function.__module__].__file__ or "" for function in functions)}
    constants = {repr(v) for f in functions for v in _globals_used(f) if isinstance(v, int | float)}
    sources = b"".join(Path(file).read_bytes() for file in sorted(files))
    return hashlib.sha256(sources + repr(sorted(constants)).encode()).hexdigest()[:16]


class _Notice(event.Listener):
    """Keeps `compiling` up to date, and explains the first wait."""

    given = False

    def on_start(self, compilation: Any) -> None:
        compiling.append(compilation)
        if not self.given and isinstance(compilation.data["dispatcher"]._cache, FunctionCache):
            self.given = True
            logging.getLogger("antswarm").info(
                "Compiling the firmware for this computer; later runs skip this."
            )

    def on_end(self, compilation: Any) -> None:
        compiling.pop()


event.register("numba:compile", _Notice())
