"""Which figures a study gets."""

from collections.abc import Iterable
from dataclasses import dataclass

from antswarm_host.camera.figures import against_camera
from antswarm_host.camera.result import Camera
from antswarm_host.log.records import SIMULATED
from antswarm_host.report.across_conditions import charts_across
from antswarm_host.report.chart import Chart
from antswarm_host.report.each_robot import RobotTable, make_robot_table, robot_table_chart
from antswarm_host.report.over_time import charts_over_time
from antswarm_host.report.study import Condition, Study
from antswarm_host.report.twins import Twin, compare_with_twin
from antswarm_sim.arena.calibration import Calibration

MOST_DETAILED = 8  # conditions with figures of their own, real ones first


@dataclass(frozen=True)
class Contents:
    sections: dict[str, list[Chart]]  # by subject, or by a condition's letter
    twins: list[Twin]
    robot_table: RobotTable | None

    @property
    def charts(self) -> list[Chart]:
        return [chart for section in self.sections.values() for chart in section]


def draw_contents(study: Study, calibration: Calibration | None, *, twinned: bool = True) -> Contents:
    if not study.conditions:
        return Contents({}, [], None)

    def lettered(condition: Condition, charts: Iterable[Chart | None]) -> list[Chart]:
        prefix = f"{condition.letter}-" if len(study.conditions) > 1 else ""
        return [chart._replace(name=prefix + chart.name) for chart in charts if chart]

    detailed = sorted(study.conditions, key=lambda condition: condition.rank)[:MOST_DETAILED]
    twins = [
        compare_with_twin(study.path, c, calibration)
        for c in detailed
        if twinned and c.trial.kind != SIMULATED
    ]
    robot_table = make_robot_table(study)
    sections = {
        "across": list(charts_across(study.conditions)),
        "twins": [chart for twin in twins for chart in lettered(twin.condition, [twin.chart])],
        **{c.letter: lettered(c, charts_over_time(c, study.tolerance)) for c in detailed},
        **{f"camera-{camera.trial}": [_camera_chart(camera)] for camera in study.cameras[:MOST_DETAILED]},
        "robots": [robot_table_chart(robot_table)],
    }
    return Contents(sections, twins, robot_table)


def _camera_chart(camera: Camera) -> Chart:
    caption = "Left: each robot's encounters against the camera's. Right: where on the floor the robots were."
    title = f"Trial {camera.trial} against its camera"
    return Chart(f"camera-{camera.trial}", title, caption, against_camera(camera), wide=True)
