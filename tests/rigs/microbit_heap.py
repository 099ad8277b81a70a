"""Runs the micro:bit's fullest bundle for many rounds on a hurried clock, and reads its free heap."""

import threading
from pathlib import Path

from antswarm_beacon import BEACON_SENDER
from antswarm_host.virtual.world import World
from rigs.virtual import finals, on_bench

CONTROLLER = """
import gc
FREE = [0] * {readings}
def each_round(robot):
    if robot.rounds % {every} == 0:
        gc.collect()
        free = gc.mem_free()
        FREE[robot.rounds // {every} - 1] = free
        with open("heap", "w") as file:
            file.write(" ".join(map(str, FREE)))
"""


class Mirror(World):
    """Robot 0 hears each of its beacons again, as if from robot 1, which is switched off."""

    def broadcast(self, sender, packet, gain):
        if sender == 0:
            self.robots[0].hear(
                packet[:BEACON_SENDER] + b"\x01" + packet[BEACON_SENDER + 1 :], b"mirror", -50
            )


def free_heap_over(rounds, folder, readings=10):
    """The robot's final counts, and its free heap in bytes at even intervals."""
    controller = Path(folder, "heap.py")
    controller.write_text(CONTROLLER.format(every=rounds // readings, readings=readings))
    with on_bench("microbit-maqueen-plus", 2, controller, Mirror()) as fleet:
        robot, neighbour = fleet.boards
        robot.chip.hurry = 4
        robot.reset()

        cancel = threading.Event()

        def neighbour_leaves(view):
            if view.robots[1].state == "running":
                neighbour.power_off()
            if view.robots[0].state not in ("missing", "idle", "armed", "running", "silent"):
                cancel.set()  # or the host would wait for the neighbour until the trial is due to end

        settings = {
            "round_ms": 20,
            "share": True,
            "quorum": 0.5,
            "patience": 1,
            "cancel": cancel,
            "watch": neighbour_leaves,
        }
        final = finals(fleet.ports, Path(folder, "heap.db"), rounds=rounds, **settings)[0]
        return final, list(map(int, (robot.chip.storage / "heap").read_text().split()))
