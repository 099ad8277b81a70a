"""The controller of benchmarks/arena.py. It steers at every step: slowly in company, at full speed alone."""

from antswarm import Robot

CROWD = 3
SLOW = 0.5
MEMORY = {"slow": 0}


def each_round(robot: Robot) -> None:
    robot.memory["slow"] = robot.neighbours >= CROWD


def control(robot: Robot) -> tuple[float, float]:
    left, right = robot.wheels
    speed = SLOW if robot.memory["slow"] else 1
    return speed * left, speed * right
