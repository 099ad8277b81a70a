"""The compiled engine: the physics and the firmware's functions in one kernel."""

from typing import Any

import numpy as np

from antswarm_random import Generator
from antswarm_sim.arena.floor import joined
from antswarm_sim.arena.grid import Grid
from antswarm_sim.arena.mind import Mind, Orders, local_ms, meet, think
from antswarm_sim.arena.physics import Bodies, Physics, move
from antswarm_sim.arena.radio import Air, listeners, receive, transmit
from antswarm_sim.arena.world import ArenaWorld
from antswarm_sim.jit import kernel


class CompiledWorld(ArenaWorld):
    minds: Any = None

    def _adopt(self, minds: Mind) -> None:
        self.minds = joined(self.minds, minds) if self.minds else minds

    def _states(self, part: str) -> Any:
        return getattr(self.minds, part)

    def _run(self, steps: int) -> None:
        # What is given as None is not compiled.
        disc, by_rssi = (None, self.air) if self.scenario.sensor == "rssi" else (self.air, None)
        floor = self.bodies, self.physics, self.grid, self.chance, disc, by_rssi
        timing = self.scenario.step_ms, self.steps, self.settled_steps, steps
        _run(*floor, self.minds, self.orders, self.marked, *timing)


@kernel
def _run(
    bodies: Bodies,
    physics: Physics,
    grid: Grid,
    chance: Generator,
    disc: Air | None,
    by_rssi: Air | None,
    minds: Mind,
    orders: Orders,
    marked: Any,
    step_ms: int,
    first: int,
    settled: int,
    steps: int,
) -> None:
    for step in range(steps):
        move(bodies, physics, grid, chance, settled + step)
        senders = 0
        for i in range(len(marked)):
            if bodies.alive[i]:
                elapsed_ms = local_ms(bodies.clock_rate[i], first + step, step_ms)
                if think(minds, i, orders, elapsed_ms, bodies.ahead[i]):
                    bodies.queue[senders] = i
                    senders += 1
                bodies.left[i], bodies.right[i] = minds.motion.left[i], minds.motion.right[i]
        if disc is not None:
            for sender in bodies.queue[:senders]:
                for k in range(listeners(bodies, disc, grid, chance, sender)):
                    meet(minds, grid.found[k], orders, minds, sender, sender, marked[sender], disc.threshold)
        if by_rssi is not None:
            transmit(bodies.sent_ms, chance, bodies.queue[:senders], step_ms)
            for i in range(len(marked)):
                for k in range(receive(bodies, by_rssi, grid, chance, np.uint32(i))):
                    sender = grid.found[k]
                    meet(minds, i, orders, minds, sender, sender, marked[sender], by_rssi.rssi[k])
