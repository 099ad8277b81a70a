"""Keeps two of a micro:bit's five pages of flash for its checkpoints, so that it never has to sweep.

Its runtime writes only to erased chunks. When none is left, it erases a page whose chunks have all been
freed, which takes 85 ms and touches no file. If there is no such page it sweeps: it copies every file, for
over a second, and a power cut can damage any of them. Checkpoints that have two pages to themselves fill
one, and so free the other.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from antswarm_host.boards.family import FILES_AT, FLAT_CHUNKS, PAGE_CHUNKS, STORED_CHUNK_BYTES, flat_chunks
from antswarm_host.fleet.bundle import CHECKPOINTS
from antswarm_host.fleet.device import Device, telling, told
from antswarm_host.fleet.program import PART_PREFIX
from antswarm_record import RECORD_BYTES

CLEAR_PAGES = 2
# A chunk's first byte is one of these, or else the number of the chunk before it in its file, from 1.
FREED, SPARE_PAGE, FILE_START = 0, 253, 254
CHUNK_ADDRESSES = range(FILES_AT, FILES_AT + FLAT_CHUNKS * STORED_CHUNK_BYTES, STORED_CHUNK_BYTES)

# Fills every free chunk with a file, which is named like the firmware's so that any later flash removes it.
# Tells each chunk's first byte and, if a filler or a checkpoint starts there, its place in `names`.
# The page that a sweep needs comes either before the other five or after them.
FILL = f"""from machine import mem8 as m
names={list(CHECKPOINTS)}
try:
 while 1:n='{PART_PREFIX}%d.py'%(100+len(names));open(n,'w').close();names.append(n)
except OSError:pass
def chunk(a):
 a+={PAGE_CHUNKS * STORED_CHUNK_BYTES}*(m[{FILES_AT}]=={SPARE_PAGE})
 n=m[a]=={FILE_START} and''.join([chr(m[a+3+k])for k in range(m[a+2])])
 return[m[a],names.index(n)if n in names else-1]
{telling(f"[len(names),[chunk(a)for a in {CHUNK_ADDRESSES}]]")}"""


def spare_chunks(files: Mapping[str, bytes]) -> int:
    """What these files leave of the other three pages. Negative if they need more."""
    return FLAT_CHUNKS - CLEAR_PAGES * PAGE_CHUNKS - chunks_of(files)


def chunks_of(files: Mapping[str, bytes]) -> int:
    return sum(flat_chunks(name, len(data)) for name, data in files.items())


@contextmanager
def pages_kept_clear(device: Device, needed: int) -> Iterator[None]:
    """Files that are written meanwhile go to the other pages, as far as the `needed` chunks are free there.

    The runtime starts to write at a random chunk. So all are filled, and those that it may use are freed.
    """
    count, chunks = told(device.repl.run(FILL), tuple[int, list[tuple[int, int]]])
    checkpoints, fillers = range(len(CHECKPOINTS)), range(len(CHECKPOINTS), count)
    owners = [owner for _, owner in chunks]
    for _ in range(flat_chunks(CHECKPOINTS[0], RECORD_BYTES)):
        owners = [owners[first - 1] if 0 < first <= FLAT_CHUNKS else owner for first, owner in chunks]
    pages = [owners[at : at + PAGE_CHUNKS] for at in range(0, FLAT_CHUNKS, PAGE_CHUNKS)]
    # Checkpoints move on by themselves, but a user's file would stay in the way.
    pages.sort(key=lambda page: (-1 not in page, sum(map(page.count, checkpoints))), reverse=True)
    held = [owner for page in pages[:CLEAR_PAGES] for owner in page if owner in fillers]
    del held[max(0, len(fillers) - needed) :]

    def remove(owners: Iterable[int]) -> None:
        device.repl.run(f"for n in {sorted(owners)}:os.remove(names[n])")

    remove({*fillers} - {*held})
    yield
    remove(held)
