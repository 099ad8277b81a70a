"""Which figures a study gets."""

from collections.abc import Iterable
from dataclasses import dataclass

from antswarm_host.log.records import SIMULATED
from antswarm_host.report.across_conditions import plates_across
from antswarm_host.report.each_robot import Roster, make_roster, roster_plate
from antswarm_host.report.over_time import plates_over_time
from antswarm_host.report.plate import Plate
from antswarm_host.report.study import Condition, Study
from antswarm_host.report.twins import Twin, compare_with_twin
from antswarm_sim.arena.calibration import Calibration

MOST_DETAILED = 8  # conditions with figures of their own, real ones first


@dataclass(frozen=True)
class Contents:
    sections: dict[str, list[Plate]]  # by subject, or by a condition's letter
    twins: list[Twin]
    roster: Roster | None

    @property
    def plates(self) -> list[Plate]:
        return [plate for section in self.sections.values() for plate in section]


def draw_contents(study: Study, calibration: Calibration | None) -> Contents:
    if not study.conditions:
        return Contents({}, [], None)

    def lettered(condition: Condition, plates: Iterable[Plate | None]) -> list[Plate]:
        prefix = f"{condition.letter}-" if len(study.conditions) > 1 else ""
        return [plate._replace(name=prefix + plate.name) for plate in plates if plate]

    detailed = sorted(study.conditions, key=lambda condition: condition.rank)[:MOST_DETAILED]
    twins = [compare_with_twin(study.path, c, calibration) for c in detailed if c.trial.kind != SIMULATED]
    roster = make_roster(study)
    sections = {
        "across": list(plates_across(study.conditions)),
        "twins": [plate for twin in twins for plate in lettered(twin.condition, [twin.plate])],
        **{c.letter: lettered(c, plates_over_time(c, study.tolerance)) for c in detailed},
        "robots": [roster_plate(roster)],
    }
    return Contents(sections, twins, roster)
