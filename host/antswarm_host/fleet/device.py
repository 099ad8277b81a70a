"""A board at its raw REPL: what it is, and its files. Every transfer is checked on the board."""

import base64
from collections.abc import Callable, Iterator

import msgspec

from antswarm_host.fleet.program import PART_PREFIX, Program
from antswarm_host.fleet.repl import Garbled, RawRepl

# Files are compared by their remainder: the micro:bit has no hashlib, but it has fast long integers.
PRIME = 0xC96C5795D7870F75
READ_BYTES = 512

_IMPORTS = "import os,sys,machine;i=sys.implementation"
_FACTS = "list(machine.unique_id()),os.uname().machine,sys.platform,i.version[:3],getattr(i,'_mpy',0)&255"
_DIGEST = f"""def digest(n):
 h=1;f=open(n,'rb');b=f.read(128)
 while b:h=(h<<8*len(b)|int.from_bytes(b,'big'))%{PRIME};b=f.read(128)
 f.close();return h"""


class Facts(msgspec.Struct, frozen=True):
    id: str
    machine: str
    platform: str
    version: tuple[int, int, int]  # of MicroPython
    mpy_version: int


def digest(data: bytes) -> int:
    return int.from_bytes(b"\x01" + data) % PRIME


class Device:
    def __init__(self, repl: RawRepl) -> None:
        self.repl = repl
        repl.enter()
        repl.run(_IMPORTS)
        try:
            chip, machine, platform, version, mpy = msgspec.convert(
                repl.evaluate(f"({_FACTS})"), tuple[list[int], str, str, tuple[int, int, int], int]
            )
            self.facts = Facts(bytes(chip).hex(), machine, platform, version, mpy)
        except ValueError:
            raise Garbled("could not say what it is") from None
        repl.run(_DIGEST)

    def names(self) -> list[str]:
        """Of the files in the top folder."""
        if self.facts.platform == "microbit":
            return self.repl.evaluate("os.listdir()")
        return self.repl.evaluate("[e[0]for e in os.ilistdir()if e[1]&32768]")

    def size(self, name: str) -> int:
        return self.repl.evaluate(f"os.size({name!r})")

    def holds(self, name: str, data: bytes) -> bool:
        return self.repl.evaluate(f"digest({name!r})") == digest(data)

    def read(self, name: str) -> bytes:
        self.repl.run(f"f=open({name!r},'rb')")
        pieces = []
        while piece := self.repl.evaluate(f"f.read({READ_BYTES})"):
            pieces.append(piece)
        self.repl.run("f.close()")
        if not self.holds(name, data := b"".join(pieces)):
            raise Garbled(f"{name} was damaged on its way from the board")
        return data

    def write(self, name: str, data: bytes, progress: Callable[[int], None] = lambda size: None) -> None:
        self.repl.run(f"f=open({name!r},'wb');w=f.write")
        sizes: Iterator[int]
        if name.endswith(".mpy"):  # escaping would double it, and a board that takes these has binascii
            self.repl.run("from binascii import a2b_base64 as a")
            sizes = (size * 3 // 4 for size in self.repl.feed("w(a(%s))", base64.b64encode(data), step=4))
        else:
            sizes = self.repl.feed("w(%s)", data)
        for size in sizes:
            progress(size)
        self.repl.run("f.close()")
        if not self.holds(name, data):
            raise Garbled(f"{name} was damaged on its way to the board")

    def execute(self, program: Program) -> str:
        """Run a linked program without storing it. Users' own modules must be on the board already."""
        printed = ""
        for name, text in program.files.items():
            if name.startswith(PART_PREFIX) or name == "main.py":
                lines = zip(text.split("\n"), program.origins[name], strict=True)
                printed += self.repl.run("\n".join(line for line, origin in lines if origin))
        return printed

    def remove(self, name: str) -> None:
        self.repl.run(f"os.remove({name!r})")
