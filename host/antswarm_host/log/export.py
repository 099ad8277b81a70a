"""A log as one tidy table."""

from pathlib import Path

from antswarm_host.files import check_output
from antswarm_host.log import frames
from antswarm_host.log.conditions import differing_settings
from antswarm_host.log.database import log_files
from antswarm_host.log.store import Choice, Log
from antswarm_host.tables import write_csv, write_parquet
from antswarm_sim.dataframes import pl
from antswarm_sim.errors import BadInput


def load(path: Path | str, *, series: bool = False, trials: Choice = ()) -> pl.DataFrame:
    """Final counts and estimates, a row for each robot of each trial; or with `series`, every sample.

    Each setting in which the trials differ has a column too.
    """
    with Log(path) as log:
        chosen = log.trials(trials)
        frame = (frames.series if series else frames.finals)(log, chosen)
    settings = {f"setting_{name}": values for name, values in differing_settings(chosen).items()}
    if not settings:
        return frame
    about = pl.DataFrame({"trial": [trial.trial for trial in chosen], **settings}, strict=False)
    return frame.join(about, on="trial", how="left", maintain_order="left")


def export(
    path: Path | str,
    *,
    csv: Path | str | None = None,
    parquet: Path | str | None = None,
    series: bool = False,
    trials: Choice = (),
) -> pl.DataFrame:
    """Write what `load` gives, and return it."""
    outputs = [(write, Path(file)) for write, file in ((write_csv, csv), (write_parquet, parquet)) if file]
    if not outputs:
        raise BadInput("name a file to write, with --csv or --parquet")
    for place, (_, file) in enumerate(outputs):
        check_output(file, *log_files(path), *(other for _, other in outputs[:place]))
    frame = load(path, series=series, trials=trials)
    for write, file in outputs:
        write(frame, file)
    return frame
