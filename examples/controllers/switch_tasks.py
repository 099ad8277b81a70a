"""Switch tasks until a target share of the swarm does the marked one, and hold that share.

antswarm sim --arena 3x2 --robots 40 --board cutebot --marked 0.9 --controller switch_tasks.py
"""

from antswarm import Robot

TARGET = 0.3
RECENT_ROUNDS = 30  # enough to meet ten others or so
MEMORY = {"switches": 0}


def each_round(robot: Robot) -> None:
    share = robot.recent_fraction
    if share is not None:
        surplus = (share - TARGET) / TARGET if robot.marked else (TARGET - share) / (1 - TARGET)
        if robot.random() < surplus / (4 * RECENT_ROUNDS):  # slowly, since its estimate lags
            robot.marked = not robot.marked
            robot.memory["switches"] += 1
    robot.light = robot.marked
