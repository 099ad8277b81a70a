"""A fault campaign on real MicroPython, with the host as a process that can be killed.

The virtual world notes what every robot really sensed in every round, and the log is held to that.
"""

import contextlib
import multiprocessing
import os
import random
import time
from collections import Counter, defaultdict
from pathlib import Path

from antswarm_beacon import BEACON_PROPERTIES
from antswarm_host.cli.main import run
from antswarm_host.fleet.flash import flash
from antswarm_host.log.store import Log
from antswarm_host.trials.collect import collect
from antswarm_host.trials.design import key_of
from antswarm_host.virtual.faults import Faults
from antswarm_host.virtual.fleet import VirtualFleet
from antswarm_host.virtual.torus import Torus
from rigs.bench import hello_of, wait_until

ROUNDS, ROUND_MS, SAVE_EVERY, SAMPLE_EVERY, SIDE = 150, 10, 20, 10, 3
NOISE = Faults(loss=0.03, corruption=0.03, junk=0.05)

hosts = multiprocessing.get_context("forkserver")
hosts.set_forkserver_preload([__name__, "antswarm_host.trials.run", "antswarm_sim.lattice.scale"])


def _command_line(arguments, home):
    os.environ["ANTSWARM_HOME"] = home
    with (
        Path(os.devnull).open("w") as nothing,
        contextlib.redirect_stdout(nothing),
        contextlib.redirect_stderr(nothing),
    ):
        raise SystemExit(run(arguments))


def start_host(*arguments):
    """`antswarm ARGUMENTS` in a process of its own, which has done its imports already."""
    host = hosts.Process(
        target=_command_line, args=([*map(str, arguments)], os.environ["ANTSWARM_HOME"]), daemon=True
    )
    host.start()
    return host


class Witness(Torus):
    def __init__(self, side):
        super().__init__(side)
        self.sensed = defaultdict(lambda: [(0, 0)])  # running totals, by trial key and robot number

    def step(self, robot, direction, beacon, reply):
        (trial, _, _), number = self.places[robot]
        totals = self.sensed[key_of(trial), number]

        def note(beacons):
            marked = sum(bytes.fromhex(other)[BEACON_PROPERTIES] & 1 for other in beacons)
            totals.append((totals[-1][0] + len(beacons), totals[-1][1] + marked))
            reply(beacons)

        super().step(robot, direction, beacon, note)

    def rounds_sensed(self):
        return sum(map(len, list(self.sensed.values())))


@contextlib.contextmanager
def flashed_fleet(robots, board=None, **options):
    with VirtualFleet(robots, board, **options) as fleet:
        assert [one.error for one in flash(fleet.ports, board)] == [None] * robots
        yield fleet


def campaign(log, faults, seed=0, robots=6):
    """Trials until `faults` resets, unplugs, power cuts and kills have struck. Returns what was counted."""
    chance, tally, witness = random.Random(seed), Counter(), Witness(SIDE)
    with flashed_fleet(robots, side=SIDE, world=witness, seed=seed) as fleet:
        while sum(tally[kind] for kind in ("resets", "unplugs", "power cuts", "host kills")) < faults:
            _episode(fleet, log, chance, tally)
            tally["power cuts"] = sum(board.power_cuts for board in fleet.boards)
    return tally + audit(log, witness)


def _episode(fleet, log, chance, tally):
    ports, before = fleet.ports, fleet.world.rounds_sensed()
    options = "--log", log, "--patience", 3
    fleet.faults = NOISE
    timing = "--rounds", ROUNDS, "--round-ms", ROUND_MS, "--checkpoint", SAVE_EVERY * ROUND_MS / 1000
    host = start_host(
        "trial", "run", *ports, *options, *timing, "--seed", chance.getrandbits(30), "--headless"
    )
    if chance.random() < 0.8:  # otherwise the faults begin while it is still starting the robots
        wait_until(lambda: fleet.world.rounds_sensed() > before or not host.is_alive())
    for _ in range(12):
        time.sleep(chance.uniform(0, 0.4))
        board, kind = chance.choice(fleet.boards), chance.choice(["resets", "unplugs", "cuts", "host kills"])
        if kind == "resets":
            board.reset()
        elif kind == "unplugs":
            board.unplug()
            time.sleep(chance.uniform(0, 0.2))
            board.plug()
        elif kind == "cuts":
            board.cut_power_in_write(chance.randrange(6))
        else:
            tally[kind] += host.is_alive()
            host.kill()
            host.join()
            host = start_host("collect", *ports, *options)
        tally[kind] += kind in ("resets", "unplugs")
    tally["host kills"] += host.is_alive()
    host.kill()
    host.join()
    fleet.faults = Faults()
    for board in fleet.boards:
        board.cut_power_in_write(None)
    drain(fleet, log)


def drain(fleet, log):
    for port in fleet.ports:
        hello_of(port)
    collect(fleet.ports, log)
    assert not any(hello_of(port).holds_result for port in fleet.ports)


def audit(log, witness):
    tally = Counter()
    with Log(log) as opened:
        assert opened.query("PRAGMA integrity_check") == [("ok",)]
        robots = """SELECT key, robot, trial, id, robots.rounds, encounters, marked_encounters
            FROM robots JOIN trials USING (trial)"""
        results = {row[:2]: row[2:] for row in opened.query(robots)}
        assert len(results) == len(opened.query(robots))
        assert witness.sensed.keys() <= results.keys()
        for robot, totals in witness.sensed.items():
            trial, chip, rounds, *final = results[robot]
            assert rounds is not None, f"the result of {robot} was lost"
            assert tuple(final) == totals[rounds]
            assert len(totals) - 1 - rounds <= SAVE_EVERY
            samples = opened.query(
                "SELECT rounds, encounters, marked_encounters FROM samples WHERE trial = ? AND id = ?",
                [trial, chip],
            )
            assert all(sample[1:] == totals[sample[0]] for sample in samples)
            assert set(range(SAMPLE_EVERY, rounds, SAMPLE_EVERY)) <= {sample[0] for sample in samples}
            tally.update({"results checked": 1, "samples checked": len(samples)})
            tally["most rounds lost"] = max(tally["most rounds lost"], len(totals) - 1 - rounds)
    return tally
