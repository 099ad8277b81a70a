"""The micro:bit's flat filesystem, after codal_port/microbitfs.c. It is kept in the current folder."""

import builtins
import os

import model_wire as wire

CHUNKS, CHUNK_BYTES, LONGEST_NAME = 160, 126, 120
ENOENT, EBADF, ENOSPC = 2, 9, 28
REGULAR = 0x8000
AS_MAIN = False  # as the `fromlist` of an import, it names the module "__main__"
MODES = ("r", "w", "rb", "wb", "rt", "wt", "br", "bw", "tr", "tw")

_open, _import = builtins.open, builtins.__import__


def listdir() -> list:
    return [entry[0].replace("\\", "/") for entry in os.ilistdir() if entry[0] not in (".", "..")]


def ilistdir() -> object:
    return ((name, REGULAR, 0) for name in listdir())


def flat(name: str) -> str:
    return name.replace("/", "\\")


def size(name: str) -> int:
    return os.stat(flat(name))[6]


def stat(name: str) -> tuple:
    return (REGULAR, 0, 0, 0, 0, 0, size(name), 0, 0, 0)


def remove(name: str) -> None:
    os.remove(flat(name))


def run(name: str, scope: dict) -> None:
    """Compile straight from the file, as the board does, so that the text never takes heap."""
    scope.update(_import(name[:-3], None, None, AS_MAIN, 0).__dict__)


def free_chunks() -> int:
    return CHUNKS - sum((2 + len(name) + size(name)) // CHUNK_BYTES + 1 for name in listdir())


class File:
    """No append, seek or flush. A chunk reaches the flash when it is full, and the last one at `close`."""

    def __init__(self, name: str, mode: str = "r") -> None:
        if mode not in MODES:
            raise ValueError("illegal mode")
        if len(name) > LONGEST_NAME:
            raise OSError(ENOENT)
        self.path, self.pending, self.room = name, None, CHUNK_BYTES - 2 - len(name)
        if "w" not in mode:
            self.file = _open(flat(name), mode)
            self.read, self.readinto, self.readline = self.file.read, self.file.readinto, self.file.readline
            return
        wire.write_flash(len, b"")
        self.file, self.pending = _open(flat(name), "wb"), b""
        self.claim_chunk()

    def write(self, content: bytes) -> int:
        if self.pending is None:
            raise OSError(EBADF)
        content = memoryview(content)
        done = 0
        while len(self.pending) + len(content) - done >= self.room:
            end = done + self.room - len(self.pending)
            chunk = self.pending + bytes(content[done:end])
            wire.write_flash(len, chunk)
            self.file.write(chunk)
            self.pending, self.room, done = b"", CHUNK_BYTES, end
            self.claim_chunk()
        self.pending += bytes(content[done:])
        return len(content)

    def claim_chunk(self) -> None:
        if free_chunks() < 0:
            self.pending = None
            self.file.close()
            remove(self.path)
            raise OSError(ENOSPC)

    def close(self) -> None:
        if self.pending is not None:
            wire.write_flash(len, b"")
            self.file.write(self.pending)
            self.pending = None
        self.file.close()

    def __enter__(self) -> "File":
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
