"""`report`: a study's page and its figure files."""

import base64
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from antswarm_host.accuracy import TOLERANCE
from antswarm_host.figures import check_format, render, save, styled
from antswarm_host.files import check_output, replacing
from antswarm_host.log.database import log_files
from antswarm_host.log.store import Choice
from antswarm_host.report.across_conditions import plates_across
from antswarm_host.report.each_robot import make_roster, roster_plate
from antswarm_host.report.over_time import plates_over_time
from antswarm_host.report.page import cautions, render_page
from antswarm_host.report.plate import Plate
from antswarm_host.report.study import Study, read_study
from antswarm_host.report.twins import twin_plates
from antswarm_sim.errors import BadInput

MOST_SECTIONS = 8  # conditions with figures of their own


def write_report(
    log: Path | str,
    html: Path | str | None = None,
    *,
    figures: Path | str | None = None,
    formats: Iterable[str] = (),
    trials: Choice = (),
    tolerance: float = TOLERANCE,
    title: str | None = None,
) -> dict[str, Any]:
    """Write the page, each figure into a folder, or both. Returns the page's main numbers."""
    page, folder = (Path(path) if path else None for path in (html, figures))
    kinds = _check_outputs(Path(log), page, folder, formats)
    study = read_study(log, trials, tolerance)
    with styled():
        roster = make_roster(study) if study.conditions else None
        sections = _sections(study) | {"robots": [roster_plate(roster)] if roster else []}
        plates = [plate for section in sections.values() for plate in section]
        files = (
            {folder / f"{plate.name}.{kind}": plate for plate in plates for kind in kinds} if folder else {}
        )
        if folder:
            folder.mkdir(exist_ok=True)
        for file in files:
            check_output(file, page, *log_files(log))
        if page:
            images = {plate.name: base64.b64encode(render(plate.figure, "svg")).decode() for plate in plates}
            text = render_page(study, roster, sections, images, title or Path(log).stem, Path(log).name)
            with replacing(page) as draft:
                draft.write_text(text, "utf-8", "replace")
        for file, plate in files.items():
            save(plate.figure, file)
    return _facts(study) | {"html": page and str(page), "figures": list(map(str, files))}


def _check_outputs(log: Path, page: Path | None, folder: Path | None, formats: Iterable[str]) -> list[str]:
    kinds = [check_format(kind.strip()) for given in formats for kind in given.split(",")]
    if not (page or folder):
        raise BadInput("name what to write, with --html FILE or --figures DIR")
    if kinds and not folder:
        raise BadInput("--format is for the files of --figures DIR")
    check_output(page, folder, *log_files(log))
    if folder and not folder.is_dir():
        if folder.exists():
            raise BadInput(f"{folder} is a file; name a folder for the figures")
        check_output(folder)
    return kinds or ["svg"]


def _sections(study: Study) -> dict[str, list[Plate]]:
    sections = {"across": list(plates_across(study.conditions)), "twins": []}
    real_first = sorted(study.conditions, key=lambda condition: condition.trial.kind)
    for condition in real_first[:MOST_SECTIONS]:
        prefix = f"{condition.letter}-" if len(study.conditions) > 1 else ""
        for section, plates in (
            (condition.letter, plates_over_time(condition, study.tolerance)),
            ("twins", twin_plates(condition)),
        ):
            sections.setdefault(section, []).extend(p._replace(name=prefix + p.name) for p in plates)
    return sections


def _facts(study: Study) -> dict[str, Any]:
    return {
        "conditions": [
            {
                **condition.accuracy,
                "condition": condition.letter,
                "label": condition.label,
                "trial_numbers": [trial.trial for trial in condition.trials],
                "robots": len(condition.used),
                **{
                    name: getattr(condition.trial, name) for name in ("unit", "true_density", "true_fraction")
                },
            }
            for condition in study.conditions
        ],
        "suspects": [suspect._asdict() for suspect in study.suspects],
        "missing": study.missing.select("trial", "id", "label").to_dicts(),
        "excluded_robots": study.excluded_robots.select("trial", "id", "label").to_dicts(),
        "excluded_trials": list(study.excluded_trials),
        "cautions": cautions(study),
    }
