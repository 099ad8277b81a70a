"""`antswarm export` and `antswarm merge`."""

from pathlib import Path
from typing import Annotated

import typer

from antswarm_host.cli.output import Json, print_json, printable
from antswarm_host.cli.trial_log import LogFile, SomeTrials

app = typer.Typer()


@app.command()
def export(
    log: LogFile,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Write CSV.")] = None,
    parquet: Annotated[Path | None, typer.Option(metavar="FILE", help="Write Parquet.")] = None,
    series: Annotated[bool, typer.Option("--series", help="Every sample, not only final counts.")] = False,
    trial: SomeTrials = None,
    json: Json = False,
) -> None:
    """Write a log as a table, with a row for each robot of each trial."""
    from antswarm_host.log import export

    written = export.export(log, csv=csv, parquet=parquet, series=series, trials=trial or ())
    if json:
        return print_json(written)
    typer.echo(f"Wrote {written['rows']:,} rows to {printable(' and '.join(written['files']))}.", err=True)


@app.command()
def merge(
    sources: Annotated[list[Path], typer.Argument(metavar="LOG...", help="Logs to read; never changed.")],
    log: Annotated[Path, typer.Option(metavar="FILE", help="The log to make, or to add to.")],
    json: Json = False,
) -> None:
    """Gather several logs into one, without duplicates."""
    from antswarm_host.log.merge import merge

    added = merge(sources, log)
    if json:
        return print_json({"added": added})
    gains = ", ".join(f"{table.replace('_', ' ')} {count:,}" for table, count in added.items() if count)
    print(f"New in {printable(str(log))}: {gains or 'nothing'}.")
