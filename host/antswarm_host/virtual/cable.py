"""A virtual board's USB cable: a pty that looks like a serial port, and optionally a UART's speed."""

import asyncio
import fcntl
import os
import termios
import tty
from collections.abc import Callable
from pathlib import Path

BYTES_PER_SECOND = 115_200 / 10
BURST_BYTES = 64
BACKLOG_BYTES = 4096  # beyond this, a paced sender is made to wait
RETRY_SECONDS = 0.003
STALL_SECONDS = 0.5
SELECT_LIMIT = 1024


def set_aside(descriptor: int) -> int:
    """The same file under a high number. pyserial, in this process, can only use the low ones."""
    try:
        high = fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, SELECT_LIMIT)
    except OSError:  # the system allows no more
        return descriptor
    os.close(descriptor)
    return high


class Tap:
    """Reads a descriptor whenever it has data, unless somebody downstream holds it back."""

    def __init__(self, descriptor: int, sink: Callable[[bytes], None]) -> None:
        os.set_blocking(descriptor, False)
        self.descriptor, self.sink = descriptor, sink
        self.loop = asyncio.get_running_loop()
        self.holders: set[object] = set()
        self.loop.add_reader(descriptor, self.read)

    def read(self) -> bool:
        try:
            data = os.read(self.descriptor, 4096)
        except BlockingIOError:
            return False
        self.sink(data)
        return bool(data)

    def hold(self, holder: object, holding: bool) -> None:
        if holding:
            self.holders.add(holder)
            self.loop.remove_reader(self.descriptor)
        elif holder in self.holders:
            self.holders.remove(holder)
            if not self.holders:
                self.loop.add_reader(self.descriptor, self.read)

    def close(self) -> None:
        self.holders.clear()
        self.loop.remove_reader(self.descriptor)
        os.close(self.descriptor)


class Line:
    """One direction of the link. `deliver` returns how much it took; the rest is offered again."""

    def __init__(self, deliver: Callable[[bytes], int], paced: bool) -> None:
        self.deliver, self.paced = deliver, paced
        self.source: Tap | None = None
        self.loop = asyncio.get_running_loop()
        self.backlog = bytearray()
        self.timer: asyncio.TimerHandle | None = None

    def send(self, data: bytes) -> None:
        self.backlog += data
        if self.timer is None and self.paced:
            self._start_burst(self.loop.time())
        elif self.timer is None:
            self._arrive(len(self.backlog), 0)
        self._throttle()

    def clear(self) -> None:
        self.backlog.clear()
        self._throttle()

    def _start_burst(self, start: float) -> None:
        if count := min(len(self.backlog), BURST_BYTES):
            end = start + count / BYTES_PER_SECOND
            self.timer = self.loop.call_at(end, self._arrive, count, end)

    def _arrive(self, count: int, due: float) -> None:
        self.timer = None
        burst = bytes(self.backlog[:count])
        taken = self.deliver(burst) if burst else 0
        del self.backlog[:taken]
        if burst and not taken:
            self.timer = self.loop.call_later(RETRY_SECONDS, self._retry)
        elif self.paced:  # a late server catches up by one burst at most, or it would overrun the board
            self._start_burst(max(due, self.loop.time() - BURST_BYTES / BYTES_PER_SECOND / 2))
        elif self.backlog:
            self.timer = self.loop.call_later(0, self._retry)
        self._throttle()

    def _retry(self) -> None:
        self.timer = None
        self.send(b"")

    def _throttle(self) -> None:
        if self.source:
            self.source.hold(self, len(self.backlog) > BACKLOG_BYTES)


class Cable:
    """While it is plugged in, `path` is a link to the pty that a host opens."""

    def __init__(self, path: Path, from_host: Callable[[bytes], None]) -> None:
        self.path = path
        master, self.slave = map(set_aside, os.openpty())
        tty.setraw(self.slave)
        self.tap = Tap(master, from_host)
        self.stalled_since: float | None = None
        if path.is_symlink():  # left by a server that was killed
            path.unlink()
        # Such a link must dangle, as the system gives a pty's name to the next terminal that is opened.
        own = Path(f"/proc/{os.getpid()}/fd/{self.slave}")
        path.symlink_to(own if own.exists() else os.ttyname(self.slave))

    def to_host(self, data: bytes) -> int:
        """Like native USB, it waits a little for a host that does not read, and then discards old output."""
        try:
            written = os.write(self.tap.descriptor, data)
        except BlockingIOError:
            now = self.tap.loop.time()
            self.stalled_since = self.stalled_since or now
            if now - self.stalled_since > STALL_SECONDS:
                termios.tcflush(self.slave, termios.TCIFLUSH)
            return 0
        self.stalled_since = None
        return written

    def is_open(self) -> bool:
        """Whether a program such as antswarm has the port, which it locks."""
        try:
            fcntl.flock(self.slave, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        fcntl.flock(self.slave, fcntl.LOCK_UN)
        return False

    def pull(self) -> None:
        self.path.unlink(missing_ok=True)
        self.tap.close()
        os.close(self.slave)
