"""The SQLite file under a log: recognising it, durable transactions, and errors in plain words."""

import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any, Self

from antswarm_sim.errors import BadInput

FORMAT = 1
APPLICATION_ID = int.from_bytes(b"ants")
PATIENCE_SECONDS = 300  # for another command's transaction
WAIT_SECONDS = 0.2  # SQLite's own waiting is deaf to Ctrl-C, so it is kept short and repeated
STEPS_BETWEEN_SIGNALS = 200_000
CACHE_KIB = 16_000


class LogError(OSError):
    """The log could not be written or read. Nothing of the failed transaction was stored."""


class Database:
    """Any number of processes may have one file open. Each object is for one thread at a time."""

    def __init__(self, path: Path | str, *, create: bool = False) -> None:
        self.path = Path(path)
        check_place(self.path, create=create)
        self.uri = _uri(self.path.resolve())
        with self._plain_errors():
            self.connection = sqlite3.connect(
                self.uri, timeout=WAIT_SECONDS, uri=True, isolation_level=None, check_same_thread=False
            )
        try:
            self._prepare(create)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.connection.close()

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        """All rows of one statement, waiting its turn if another command holds the log."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        with self._plain_errors():
            while True:
                try:
                    return self.connection.execute(sql, parameters).fetchall()
                except sqlite3.OperationalError as error:
                    if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                        raise
                    time.sleep(WAIT_SECONDS / 20)

    @contextmanager
    def transaction(self, *, write: bool = True) -> Iterator[sqlite3.Connection]:
        """All or nothing, and on disk when the block ends. Reads inside it see one moment of the log."""
        if self.connection.in_transaction:
            yield self.connection
            return
        with self._plain_errors():
            try:
                self.query("BEGIN IMMEDIATE" if write else "BEGIN")
                yield self.connection
                self.query("COMMIT")
            finally:
                self.connection.rollback()

    def _prepare(self, create: bool) -> None:
        # Returning to Python now and then lets Ctrl-C end a long statement.
        self.connection.set_progress_handler(lambda: 0, STEPS_BETWEEN_SIGNALS)
        if create and not self.path.stat().st_size:
            self._create()
        if self.query("PRAGMA application_id") != [(APPLICATION_ID,)]:
            raise BadInput(f"{self.path} is not an antswarm log")
        if (found := self.query("PRAGMA user_version")[0][0]) > FORMAT:
            raise BadInput(
                f"{self.path} is in format {found}, from a newer antswarm; "
                f"this one reads up to format {FORMAT}, so upgrade it"
            )
        if create:
            self.query("PRAGMA journal_mode = WAL")
        for setting in ("synchronous = FULL", "fullfsync = ON", f"cache_size = -{CACHE_KIB}"):
            self.query(f"PRAGMA {setting}")

    def _create(self) -> None:
        with self.transaction() as connection:
            if self.path.stat().st_size:  # another command was first
                return
            for statement in files(__package__).joinpath("schema.sql").read_text("utf-8").split(";"):
                connection.execute(statement)
            connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            connection.execute(f"PRAGMA user_version = {FORMAT}")

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            match _code(error):
                case sqlite3.SQLITE_INTERRUPT:
                    raise KeyboardInterrupt from None
                case sqlite3.SQLITE_NOTADB:
                    raise BadInput(f"{self.path} is not an antswarm log") from None
                case sqlite3.SQLITE_CORRUPT:
                    raise BadInput(f"{self.path} is damaged or was copied in part: {error}") from None
                case sqlite3.SQLITE_READONLY:
                    raise BadInput(f"cannot write {self.path}: permission denied") from None
                case sqlite3.SQLITE_FULL:
                    raise LogError(f"cannot write {self.path}: the disk is full; free some space") from None
                case sqlite3.SQLITE_IOERR:
                    raise LogError(f"cannot use {self.path}: the disk is full, gone or failing") from None
                case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_CANTOPEN:
                    raise LogError(f"cannot use {self.path}: {error}") from None
            raise


def log_files(path: Path | str) -> list[Path]:
    """A log, and the two files that SQLite keeps beside it while it is open."""
    return [Path(f"{path}{suffix}") for suffix in ("", "-wal", "-shm")]


def check_place(path: Path, *, create: bool) -> None:
    if path.exists() and not path.is_file():
        raise BadInput(f"{path} is not an antswarm log: it is {'a folder' if path.is_dir() else 'a device'}")
    if not create and not path.exists():
        raise BadInput(f"there is no log {path}")
    if not path.parent.is_dir():
        raise BadInput(f"cannot write {path}: there is no folder {path.parent}")
    if create and not _is_writable(path.resolve()):
        raise BadInput(f"cannot write {path}: permission denied")
    if path.exists() and not os.access(path, os.R_OK):
        raise BadInput(f"cannot read {path}: permission denied")


def _is_writable(path: Path) -> bool:
    return os.access(path.parent, os.W_OK) and (not path.exists() or os.access(path, os.W_OK))


def _uri(path: Path) -> str:
    # A reader of a WAL file makes two more beside it, which an archive or a locked card cannot take.
    frozen = not (_is_writable(path) or Path(f"{path}-wal").exists())
    return path.as_uri() + ("?immutable=1" if frozen else "")


def _code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
