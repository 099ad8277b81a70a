"""Makes Ctrl-C work while Numba compiles, which takes seconds and may swallow a KeyboardInterrupt."""

import os
import signal
import socket
import sys
import threading
import time

EXIT_INTERRUPTED = 130


def watch_for_interrupt() -> threading.Event:
    """Ctrl-C sets the event. From then on, a compilation ends the process; no trial runs during one."""
    interrupted = threading.Event()
    ear, mouth = socket.socketpair()
    mouth.setblocking(False)
    signal.set_wakeup_fd(mouth.detach())

    def watch() -> None:
        while ear.recv(1) != bytes([signal.SIGINT]):
            pass
        interrupted.set()
        while not getattr(sys.modules.get("antswarm_sim.jit"), "compiling", None):
            time.sleep(0.02)
        os._exit(EXIT_INTERRUPTED)

    threading.Thread(target=watch, daemon=True).start()
    return interrupted
