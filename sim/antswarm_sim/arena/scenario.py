"""Settings of the continuous world."""

from typing import Annotated

from antswarm_sim.scenario import Scenario, about


class ArenaScenario(Scenario, frozen=True, kw_only=True):
    arena: Annotated[str, about("WIDTHxHEIGHT in metres; selects the continuous world.")]
