"""The settings that a simulation's robots have, as boards would be sent them."""

from typing import Any

import numpy as np

from antswarm_record import AREA_ERROR, DIRECTIONS, MILLION, OWN_AREA
from antswarm_sim.controller.file import SCALE
from antswarm_sim.curve import scale_places
from antswarm_sim.quorum import Question
from antswarm_sim.scenario import Scenario, new_record


def scenario_record(scenario: Scenario) -> list[int]:
    """For a robot that nothing is known of."""
    places = scenario.places | {OWN_AREA: 1000}
    if _needs_scale(scenario):
        places |= robot_places(_question(scenario), None)
    if scenario.program and SCALE in scenario.program.extras:
        places |= scale_places(scenario.scale(), scenario.total_rounds - scenario.burn_in_rounds)
    return new_record(places)


def calibrated_places(scenario: Scenario, numbers: Any) -> dict[int, Any]:
    """The places in which robots differ by their own sensing areas, each with an entry a robot."""
    if not getattr(getattr(scenario, "calibration", None), "areas", None):
        return {}
    question = _question(scenario)
    each = [robot_places(question, number) for number in numbers.tolist()]
    return {at: np.array([places[at] for places in each]) for at in each[0]}


def robot_places(question: Question, robot: str | int | None) -> dict[int, int]:
    """What depends on one robot's sensing area."""
    area, error = map(float, question.scale.own_areas(robot))
    shown = question.scale.area_error if question.pooled else error
    return {OWN_AREA: round(1000 * area), AREA_ERROR: round(MILLION * shown)} | question.places(area, error)


def _needs_scale(scenario: Scenario) -> bool:
    return bool(
        scenario.quorum or scenario.quorum_fraction or (scenario.program and SCALE in scenario.program.extras)
    )


def _question(scenario: Scenario) -> Question:
    pooled = scenario.share and DIRECTIONS not in scenario.places
    asked = scenario.quorum, scenario.quorum_fraction
    return Question(scenario.scale(), scenario.total_rounds, *asked, scenario.true_density, pooled)
