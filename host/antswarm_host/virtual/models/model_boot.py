"""Makes this MicroPython process a board, and runs what a board runs at boot."""

import gc
import random

import model_time
import model_wire as wire

SIGHUP, DEFAULT_ACTION = 1, 0

# With the terminal as its own, this process gets Ctrl-C, and ends when the server does.
wire.libc.func("p", "signal", "ip")(SIGHUP, DEFAULT_ACTION)
open(wire.setup["terminal"]).close()
random.seed(wire.setup["noise"])
port = __import__("model_microbit" if wire.setup["platform"] == "microbit" else "model_machine")


def boot(scope: dict) -> None:
    port.install()
    gc.collect()
    try:
        wire.tell("booted")
        for name in wire.setup["scripts"]:
            model_time.sleep_us(1000 * wire.setup["splash_ms"] * (name == "main.py"))
            port.run_file(name, scope)
    except SystemExit:
        pass
    except BaseException as error:
        wire.print_exception(error)
    port.enter_repl(scope)
