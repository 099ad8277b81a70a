"""Agree on the floor's majority colour: mix what you have seen with what your neighbours believe.

antswarm sim --arena 3x2 --robots 40 --board cutebot --set floor.dark=0.6 --controller majority.py
"""

from antswarm import Neighbour, Robot

WHOLE = 10000  # a belief is the dark share of the floor, in so many parts
MEMORY = {"belief": 0, "says_dark": 0}


def on_meet(robot: Robot, other: Neighbour) -> None:
    if robot.rounds and other.message:
        robot.memory["belief"] += round((other.message - 1 - robot.memory["belief"]) / 4)


def each_round(robot: Robot) -> None:
    robot.memory["belief"] += round((WHOLE * robot.floor - robot.memory["belief"]) / robot.rounds)
    robot.message = robot.memory["belief"] + 1  # 0 is from one that has seen nothing yet
    robot.memory["says_dark"] = robot.light = 2 * robot.memory["belief"] > WHOLE
