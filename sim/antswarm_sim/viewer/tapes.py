from antswarm_sim.viewer.simulation import simulation as simulation
