"""Checkpoints on FAT, where a power cut while the folder or the table is rewritten loses every file.

So each checkpoint is one sector, made at the first boot and then overwritten in place. FatFs sends a whole
sector straight to flash. The files stay open, since closing one would rewrite the folder.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

SECTOR_BYTES = 4096


class SectorFile:
    def __init__(self, name: str) -> None:
        with open(name, "ab") as file:
            if file.tell() < SECTOR_BYTES:
                file.write(bytes(SECTOR_BYTES))
        self.file = open(name, "r+b")

    def __enter__(self) -> "SectorFile":
        self.file.seek(0)
        return self

    def __exit__(self, *error: object) -> None:
        pass

    def read(self, size: int) -> bytes:
        return self.file.read(size)

    def write(self, data: bytes) -> None:
        self.file.write(data + bytes(SECTOR_BYTES - len(data)))


def fat_store() -> "Any":
    """Stands in for `open` as a board's `store`."""
    files = {}

    def store(name: str, mode: str) -> SectorFile:
        if name not in files:
            files[name] = SectorFile(name)
        return files[name]

    return store
