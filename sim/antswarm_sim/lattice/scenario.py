"""A lattice's settings, joined to its engines and pilot runs. Those load Numba, so they load on demand."""

from typing import TYPE_CHECKING

from antswarm_sim.lattice.settings import LatticeSettings
from antswarm_sim.scenario import World

if TYPE_CHECKING:
    from antswarm_sim.estimates import Scale


class LatticeScenario(LatticeSettings, frozen=True, kw_only=True):
    def world(self, replicates: range = range(1), threads: int = 1) -> World:
        if not self.compiled:
            from antswarm_sim.lattice.objects import ControlledWorld, ObjectWorld

            return (ControlledWorld if self.program else ObjectWorld)(self, replicates[0])
        from antswarm_sim.lattice.compiled import CompiledWorld

        return CompiledWorld(self, replicates, threads)

    def scale(self) -> "Scale":
        from antswarm_sim.lattice.scale import lattice_scale

        return lattice_scale(self)
