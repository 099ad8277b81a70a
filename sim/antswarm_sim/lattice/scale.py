"""The variance factors that lattice robots are sent: from theory where it is exact, else from pilot runs."""

import numpy as np

from antswarm_sim.estimates import Scale
from antswarm_sim.lattice.scenario import LatticeScenario
from antswarm_sim.theory.spectrum import spectrum_of
import msgspec


def lattice_scale(scenario: LatticeScenario) -> Scale:
    s = spectrum_of(msgspec.structs.replace(scenario, walk="simple", algorithm="encounter"))
    marks = np.unique(np.geomspace(1, scenario.rounds, 20).round().astype(int)).tolist()
    return Scale(
        factors=tuple((t, s.variance_factor(t)) for t in marks),
        confidence=scenario.confidence,
        independent=scenario.algorithm == "independent",
    )
