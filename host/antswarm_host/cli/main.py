"""The `antswarm` command: gathers the commands, and turns mistakes into one line and an exit status."""

import importlib
import logging
import pkgutil
import sys

import typer

from antswarm_host import cli
from antswarm_host.cli.interrupts import EXIT_INTERRUPTED, watch_for_interrupt
from antswarm_host.cli.output import printable
from antswarm_sim.errors import BadInput

EXIT_FAILED = 1
EXIT_BAD_INPUT = 2


def build() -> typer.Typer:
    root = typer.Typer(
        help="Density estimation by encounter rate, for robot swarms. Start with `antswarm demo`.",
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for module in pkgutil.iter_modules(cli.__path__, f"{cli.__name__}."):
        if commands := getattr(importlib.import_module(module.name), "app", None):
            root.add_typer(commands)
    return root


def run(arguments: list[str]) -> int:
    try:
        return build()(arguments or ["--help"], prog_name="antswarm", standalone_mode=False) or 0
    except typer.TyperException as error:
        return _fail(error.format_message(), EXIT_BAD_INPUT)
    except BadInput as error:
        return _fail(str(error), EXIT_BAD_INPUT)
    except (KeyboardInterrupt, typer.Abort):
        return EXIT_INTERRUPTED
    except MemoryError:
        return _fail("out of memory; try fewer robots or replicates", EXIT_FAILED)
    except OSError as error:
        return _fail(str(error), EXIT_FAILED)


def _fail(message: str, status: int) -> int:
    print(f"antswarm: {printable(' '.join(message.splitlines()))}", file=sys.stderr)
    return status


def main() -> None:
    notices = logging.getLogger("antswarm")
    notices.addHandler(logging.StreamHandler())
    notices.setLevel(logging.INFO)
    interrupted = watch_for_interrupt()
    try:
        sys.exit(run(sys.argv[1:]))
    except Exception:
        if not interrupted.wait(0.1):  # else a library has turned Ctrl-C into an error of its own
            raise
        sys.exit(EXIT_INTERRUPTED)
