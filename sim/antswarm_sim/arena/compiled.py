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
        floor = self.bodies, self.physics, self.grid, self.chance, self.air
        timing = self.scenario.step_ms, self.steps, self.settled_steps, steps
        _run(*floor, self.scenario.sensor == "rssi", self.minds, self.orders, self.marked, *timing)


@kernel
def _run(
    bodies: Bodies,
    physics: Physics,
    grid: Grid,
    chance: Generator,
    air: Air,
    by_rssi: bool,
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
                bodies.sent_ms[i] = 0
                elapsed_ms = local_ms(bodies.clock_rate[i], first + step, step_ms)
                if think(minds, i, orders, elapsed_ms, bodies.ahead[i]):
                    bodies.queue[senders] = i
                    senders += 1
                bodies.left[i], bodies.right[i] = minds.motion.left[i], minds.motion.right[i]
        if by_rssi:
            for k in range(senders):
                transmit(bodies.sent_ms, chance, bodies.queue[k], step_ms)
        for turn in range(len(marked) if by_rssi else senders):
            i = np.uint32(turn) if by_rssi else bodies.queue[turn]
            count = (
                receive(bodies, air, grid, chance, i) if by_rssi else listeners(bodies, air, grid, chance, i)
            )
            for k in range(count):
                listener, sender = (i, grid.found[k]) if by_rssi else (grid.found[k], i)
                meet(minds, listener, orders, minds, sender, sender, marked[sender], air.rssi[k])
