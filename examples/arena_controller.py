"""A controller for the arena: marked robots rest while they have company, and so gather in groups.

    antswarm sim examples/scenarios/room.toml --controller examples/arena_controller.py

Robots that gather meet more often than their density warrants. Watch the estimates climb above the truth.
"""

from antswarm_sim.arena.controller import Robot

CROWD = 2  # neighbours
REST_MS = 8000
WALK_MS = 4000  # after a rest, before the next may begin


def control(robot: Robot) -> tuple[float, float]:
    """Called at every step. Gives the left and right wheel's speed, from -1 to 1."""
    rest_ends = robot.memory.get("rest_ends", 0)
    if robot.milliseconds < rest_ends:
        return 0, 0
    if robot.marked and robot.neighbours >= CROWD and robot.milliseconds > rest_ends + WALK_MS:
        robot.memory["rest_ends"] = robot.milliseconds + REST_MS
    return robot.wheels
