"""Gathers logs from several laptops into one."""

import logging
from collections.abc import Sequence
from pathlib import Path

from antswarm_host.log.records import Trial
from antswarm_host.log.store import TABLES, Log, check_log, on_conflict
from antswarm_sim.errors import BadInput

NOT_REVISED = ("trial", "key", "revised")


def merge(sources: Sequence[Path | str], target: Path | str) -> dict[str, int]:
    """Add what the target lacks, making it if need be. Returns how many rows each table gained."""
    target = Path(target)
    check_log(target)
    started = target.exists() and target.stat().st_size
    _check_keys([*sources, target] if started else sources)
    with Log(target, create=True) as log:
        before = _sizes(log)
        for path in map(Path, sources):
            if not path.samefile(target):
                with Log(path) as source:
                    _absorb(log, source)
        return {table: size - before[table] for table, size in _sizes(log).items()}


def _check_keys(paths: Sequence[Path | str]) -> None:
    seen: dict[str, tuple[int, Path | str]] = {}
    for path in paths:
        with Log(path) as log:
            for key, seed in log.query("SELECT key, seed FROM trials"):
                first_seed, first_path = seen.setdefault(key, (seed, path))
                if seed != first_seed:
                    raise BadInput(f"{first_path} and {path} hold different trials under the same key, {key}")


def _sizes(log: Log) -> dict[str, int]:
    tables = dict.fromkeys(["trials", *TABLES.values()])
    return {table: log.query(f"SELECT count(*) FROM {table}")[0][0] for table in tables}


def _absorb(log: Log, source: Log) -> None:
    log.query("ATTACH ? AS source", [source.uri])
    with log.transaction():
        for trial in source.trials():
            if known := log.find_trial(trial.key):
                _reconcile(log, known, trial)
            else:
                log.add_trial(trial)
        _warn_of_disagreements(log, source)
        for table in dict.fromkeys(TABLES.values()):
            names = [name for _, name, *_ in source.query(f"PRAGMA table_info({table})") if name != "trial"]
            values = ", ".join(f"theirs.{name}" for name in names)
            log.query(
                f"INSERT INTO main.{table} (trial, {', '.join(names)}) SELECT here.trial, {values} "
                f"FROM {_renumbered(table)} WHERE true {on_conflict(table, names)}"
            )
    log.query("DETACH source")


def _renumbered(table: str) -> str:
    return f"""source.trials AS there CROSS JOIN main.trials AS here ON here.key = there.key
        CROSS JOIN source.{table} AS theirs ON theirs.trial = there.trial"""


def _reconcile(log: Log, ours: Trial, theirs: Trial) -> None:
    """The later revision wins, or else the laptop that started the trial. The other fills its gaps."""
    best, other = sorted(sorted((ours, theirs), key=lambda t: t.started), key=_revised, reverse=True)
    values = {
        name: getattr(other, name) if getattr(best, name) is None else getattr(best, name)
        for name in Trial.__struct_fields__
        if name not in NOT_REVISED
    }
    values["started"] = min(ours.started, theirs.started)
    if changes := {name: value for name, value in values.items() if value != getattr(ours, name)}:
        log.revise(ours.trial, revised=best.revised, **changes)


def _revised(trial: Trial) -> str:
    return trial.revised or ""


def _warn_of_disagreements(log: Log, source: Log) -> None:
    for trial, robot in log.query(
        f"""SELECT ours.trial, ours.robot FROM {_renumbered("robots")}
        CROSS JOIN main.robots AS ours ON (ours.trial, ours.id) = (here.trial, theirs.id)
        WHERE ours.rounds = theirs.rounds
        AND (ours.encounters != theirs.encounters OR ours.marked_encounters != theirs.marked_encounters)"""
    ):
        logging.getLogger("antswarm").warning(
            "%s has other counts for robot %d of trial %d; those in %s are kept.",
            *(source.path, robot, trial, log.path),
        )
