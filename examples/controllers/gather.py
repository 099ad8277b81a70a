"""Gather at a quorum: rest where enough others are, so that groups grow.

antswarm sim --arena 3x2 --robots 20 --board cutebot --controller gather.py --colour rest
"""

from antswarm import Robot

QUORUM = 3  # neighbours in one round
REST_ROUNDS = 10
MEMORY = {"rest": 0, "rested": 0}


def each_round(robot: Robot) -> None:
    if robot.neighbours >= QUORUM:
        robot.memory["rest"] = REST_ROUNDS
    elif robot.memory["rest"]:
        robot.memory["rest"] -= 1
    robot.resting = robot.light = robot.memory["rest"] > 0
    robot.memory["rested"] += robot.resting
