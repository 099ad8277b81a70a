"""The firmware engine: one object a robot on CPython, which a user's controller can take over."""

from types import SimpleNamespace
from typing import Any

import numpy as np

from antswarm_sim.arena import radio
from antswarm_sim.arena.controller import Robot, load_controller
from antswarm_sim.arena.floor import move_for
from antswarm_sim.arena.mind import Mind, local_ms, meet, think
from antswarm_sim.arena.settings import ArenaSettings
from antswarm_sim.arena.world import ArenaWorld
from antswarm_sim.jit import kernel

transmit, listeners, receive = kernel(radio.transmit), kernel(radio.listeners), kernel(radio.receive)


class ObjectWorld(ArenaWorld):
    def __init__(self, scenario: ArenaSettings, replicates: range) -> None:
        self.swarm: list[Robot] = []
        self.control = load_controller(scenario.controller) if scenario.controller else None
        super().__init__(scenario, replicates)

    def _adopt(self, minds: Mind) -> None:
        for i, heard in enumerate(minds.heard.tolist()):
            parts = (part and _entry(part, i) for part in minds[:-1])
            self.swarm.append(Robot(self, len(self.swarm), Mind._make((*parts, [heard]))))

    def _states(self, part: str) -> Any:
        if getattr(self.swarm[0].mind, part) is None:
            return None
        states = [vars(getattr(robot.mind, part)) for robot in self.swarm]
        return SimpleNamespace(**{name: [state[name][0] for state in states] for name in states[0]})

    def _run(self, steps: int) -> None:
        bodies, step_ms, numbers = self.bodies, self.scenario.step_ms, self.alive.nonzero()[0]
        running, clock_rates = [self.swarm[i] for i in numbers], bodies.clock_rate[numbers].tolist()
        for step in range(steps):
            move_for(bodies, self.physics, self.grid, self.chance, self.settled_steps + step, 1)
            senders, wheels = [], []
            for robot, clock_rate, ahead in zip(
                running, clock_rates, bodies.ahead[numbers].tolist(), strict=True
            ):
                elapsed_ms = local_ms(clock_rate, self.steps + step, step_ms)
                robot.milliseconds += elapsed_ms
                if think(robot.mind, 0, self.orders, elapsed_ms, ahead):
                    senders.append(robot)
                wheels.append(self.control(robot) if self.control else robot.wheels)
            self.drive(numbers, *np.reshape(wheels, (-1, 2)).T)
            self._deliver(running, senders)

    def _deliver(self, running: list[Robot], senders: list[Robot]) -> None:
        ether, swarm = (self.bodies, self.air, self.grid, self.chance), self.swarm
        if self.scenario.sensor == "rssi":
            numbers = np.array([sender.number for sender in senders], np.uint32)
            transmit(self.bodies.sent_ms, self.chance, numbers, self.scenario.step_ms)
            for robot in running:
                for k in range(receive(*ether, np.uint32(robot.number))):
                    self._meet(robot, swarm[self.grid.found[k]], self.air.rssi.item(k))
        else:
            for sender in senders:
                for k in range(listeners(*ether, np.uint32(sender.number))):
                    self._meet(swarm[self.grid.found[k]], sender, self.air.threshold)

    def _meet(self, robot: Robot, sender: Robot, rssi: float) -> None:
        meet(robot.mind, 0, self.orders, sender.mind, 0, sender.number, sender.marked, rssi)


def _entry(columns: Any, i: int) -> SimpleNamespace:
    return SimpleNamespace(**{name: [column.item(i)] for name, column in columns._asdict().items()})
