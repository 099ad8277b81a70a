"""Which trials are replicates of each other, and what sets the others apart."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec

from antswarm_host.log.records import Trial

ALIKE_IN_REPLICATES = (
    *("kind", "code", "rounds", "round_ms"),
    *("unit", "area", "true_robots", "true_marked"),
)


def flat_settings(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Tables become names such as `radio.loss`, parameters keep their own, and lists become JSON text."""
    for name, value in settings.items():
        if prefix + name == "source":  # a controller is known by its hash
            continue
        if isinstance(value, Mapping):
            yield from flat_settings(value, "" if prefix + name == "param" else f"{prefix}{name}.")
        elif isinstance(value, list | tuple):
            yield prefix + name, msgspec.json.encode(value).decode()
        elif value is not None:
            yield prefix + name, value


def told_settings(settings: Mapping[str, Any]) -> list[tuple[str, Any]]:
    """A switch that is off is as good as none, which is what older logs have."""
    return sorted(setting for setting in flat_settings(settings) if setting[1] is not False)


def replicate_groups(trials: Sequence[Trial]) -> list[list[Trial]]:
    """Trials with the same settings, code, truth and calibration, in order of first appearance."""
    groups: dict[bytes, list[Trial]] = {}
    for trial in trials:
        identity = [getattr(trial, name) for name in ALIKE_IN_REPLICATES]
        identity += told_settings(trial.settings)
        identity += [trial.scale.sensing_area, trial.scale.confidence]
        identity += [trial.key] * ("recovered" in trial.settings)  # most of its settings are unknown
        groups.setdefault(msgspec.json.encode(identity), []).append(trial)
    return list(groups.values())


def described(trial: Trial) -> dict[str, Any]:
    """A trial's settings, with what the operator said of the arena."""
    facts = {"kind": trial.kind, "robots": trial.true_robots, "rounds": trial.rounds, "arena": trial.arena}
    return dict(flat_settings(trial.settings)) | dict(flat_settings(facts | {"code": trial.code}))


def differing_settings(trials: Sequence[Trial]) -> dict[str, list[Any]]:
    """For each setting in which these trials differ, every trial's value."""
    groups = replicate_groups(trials)
    kinds = [described(group[0]) for group in groups]
    settings = {trial.trial: kind for group, kind in zip(groups, kinds, strict=True) for trial in group}
    names = dict.fromkeys(name for kind in kinds for name in kind)
    return {
        name: [settings[trial.trial].get(name) for trial in trials]
        for name in names
        if len({kind.get(name) for kind in kinds}) > 1
    }
