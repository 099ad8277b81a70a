"""Pictures of the swarm: on a torus, on a ring, in an arena, or as a tile a robot."""
