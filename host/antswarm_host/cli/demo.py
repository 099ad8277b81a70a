import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from antswarm_host.cli.output import Json, print_json, printable
from antswarm_host.cli.signals import ending_as_by_ctrl_c

app = typer.Typer()


@app.command()
def demo(
    robots: Annotated[int, Option(metavar="N", help="Virtual robots.")] = 20,
    rounds: Annotated[int, Option(metavar="T", help="Steps that each robot takes.")] = 300,
    marked: Annotated[float, Option(metavar="FRACTION", help="Of robots with the property.")] = 0.25,
    seed: Annotated[int, Option(metavar="K", help="The same seed gives the same counts.")] = 0,
    side: Annotated[
        int | None, Option(metavar="S", help="Of the torus (default: ten cells a robot).")
    ] = None,
    log: Annotated[Path | None, Option(metavar="FILE", help="Keep the trial in this log.")] = None,
    headless: Annotated[bool, Option("--headless", help="No window.")] = False,
    json: Json = False,
) -> None:
    """Serve virtual robots, flash them, run a trial and watch it. Start here."""
    from antswarm_host.cli.live import live_table, print_outcome
    from antswarm_host.virtual.demo import demo

    with ending_as_by_ctrl_c(), live_table() as show:
        window = not (headless or json)
        outcome = demo(robots, rounds, log, marked=marked, seed=seed, side=side, window=window, watch=show)
    if json:
        print_json(outcome.summary())
    elif outcome.views:
        print_outcome(outcome)
    for problem in outcome.problems:
        print(f"antswarm: {printable(problem)}", file=sys.stderr)
    if outcome.problems:
        raise typer.Exit(1)
