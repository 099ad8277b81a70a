"""`antswarm tracks`."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from antswarm_host.cli.output import Json, print_json, print_table, progress, shown
from antswarm_host.files import check_output

SHOWN_INDIVIDUALS = 20
SHOWN_COLUMNS = ("robot", "marked", "rounds", "encounters", "encounter_rate", "density", "fraction")

Decimal = Annotated[Literal["point", "comma"] | None, Option(help="Needed only where 1,234 could be either.")]

app = typer.Typer()


@app.command()
def tracks(
    file: Annotated[Path, typer.Argument(help="CSV or TSV, with a row for each individual in each frame.")],
    range: Annotated[float, Option(metavar="R", help="Others this near are encounters; in x's unit.")],
    id: Annotated[str, Option(metavar="COL", help="The column of lasting identities.")] = "id",
    time: Annotated[str, Option(metavar="COL", help="The column of frames or times.")] = "frame",
    x: Annotated[str, Option(metavar="COL")] = "x",
    y: Annotated[str, Option(metavar="COL")] = "y",
    marked: Annotated[str, Option(metavar="ID,ID", help="Individuals with the property.")] = "",
    marked_column: Annotated[str | None, Option(metavar="COL", help="Or a yes/no column.")] = None,
    area: Annotated[float | None, Option(help="The arena's, in x's unit squared: adds the truth.")] = None,
    decimal: Decimal = None,
    csv: Annotated[Path | None, Option(metavar="FILE", help="Write a row for each individual.")] = None,
    json: Json = False,
) -> None:
    """Feed camera tracks through the firmware's encounter counter."""
    from antswarm_host.tables import write_csv
    from antswarm_sim.tracks import count_tracks

    check_output(csv, file)
    with progress("Counting") as update:
        result = count_tracks(
            file,
            range=range,
            id=id,
            time=time,
            x=x,
            y=y,
            marked=[name for name in marked.split(",") if name.strip()],
            marked_column=marked_column,
            area=area,
            decimal=decimal,
            progress=update,
        )
    individuals = result.individuals
    if csv:
        write_csv(individuals, csv)
    if json:
        print_json({**vars(result), "individuals": individuals.to_dicts()})
        return
    table = individuals.select(name for name in SHOWN_COLUMNS if name in individuals.columns)
    print_table(table.columns, table.head(SHOWN_INDIVIDUALS).rows())
    if len(table) > SHOWN_INDIVIDUALS:
        print(f"... and {len(table) - SHOWN_INDIVIDUALS:,} more, which --csv and --json include")
    print(f"\nIndividuals     {len(table):,}, {shown(result.mean_present)} at a time")
    print(f"Frames          {result.frames:,}")
    print(f"Encounter rate  {shown(result.encounter_rate)} a frame")
    print(f"Density         {shown(result.density)} per square unit")
    if area:
        print(f"True density    {shown(result.true_density)}")
        print(f"Sensing area    {shown(result.sensing_area)} square units would make the two agree")
