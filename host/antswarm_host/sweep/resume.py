"""Keeps finished pieces in a folder, so that an interrupted sweep need not run them again."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

from antswarm_host.log.provenance import code_version
from antswarm_host.sweep.jobs import Job, Piece
from antswarm_sim.errors import BadInput


def key_of(job: Job) -> str:
    """Of all that decides a job's result, so that a stale piece is never taken for a current one."""
    digest = hashlib.sha256(msgspec.json.encode([code_version(), job]))
    if controller := getattr(job.scenario, "controller", None):
        try:
            digest.update(Path(controller).read_bytes())
        except OSError as error:
            raise BadInput(f"cannot read the controller {controller}: {error.strerror}") from None
    return digest.hexdigest()[:32]


class Shelf:
    """Plain files, which a cluster's network disk can hold too."""

    def __init__(self, output: Path) -> None:
        self.folder = output.with_name(f"{output.name}.resume")
        if self.folder.exists() and not self.folder.is_dir():
            raise BadInput(f"{self.folder} is in the way: the sweep keeps its progress in a folder there")

    def take(self, keys: Iterable[str]) -> dict[str, Piece]:
        """A piece that was cut short does not decode, and so runs again."""
        pieces = {}
        for key in keys if self.folder.exists() else ():
            with suppress(FileNotFoundError, msgspec.DecodeError):
                pieces[key] = msgspec.msgpack.decode((self.folder / f"{key}.piece").read_bytes(), type=Piece)
        return pieces

    def put(self, key: str, data: bytes) -> None:
        self.folder.mkdir(exist_ok=True)
        (self.folder / f"{key}.piece").write_bytes(data)

    def clear(self) -> None:
        for file in self.folder.glob("*.piece"):
            file.unlink(missing_ok=True)
        with suppress(OSError):
            self.folder.rmdir()
