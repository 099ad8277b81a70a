"""Disperse when crowded: drive on in company, and settle where there is room.

antswarm sim --arena 3x2 --robots 20 --board cutebot --start cluster --burn-in 0 --controller disperse.py
"""

from antswarm import Robot

CROWD = 1.3  # encounters a round
RECENT_ROUNDS = 8
MEMORY = {"settled": 0}


def each_round(robot: Robot) -> None:
    robot.memory["settled"] = robot.light = (robot.recent_encounter_rate or 0) < CROWD


def control(robot: Robot) -> tuple[float, float]:
    return (0, 0) if robot.memory["settled"] else robot.wheels
