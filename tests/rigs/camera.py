"""Films a simulated trial as a careless camera would: with its own ids and clock, and lost detections."""

import numpy as np
import polars as pl

from antswarm import make_scenario, simulate, store_result, write_positions

SHIFT = 1234.56  # the camera's time when the simulation starts


def poses(log, samples=100, **settings):
    """Logs a trial, and returns each robot's position at the end of each round."""
    scenario = make_scenario(**{"arena": "3x2", "robots": 40} | settings)
    store_result(simulate(scenario, samples=samples), log)
    write_positions(scenario, path := log.with_suffix(".csv"))
    return pl.read_csv(path).select("time", "robot", "x", "y")


def film(rows, path, seed=0, dropped=0.05, noise=0.0):
    """Writes the camera's file, and returns each robot's id in it."""
    random = np.random.default_rng(seed)
    ids = random.permutation(rows["robot"].max() + 1)
    x, y = rows.select("x", "y").to_numpy().T + random.normal(0, noise, (2, len(rows)))
    seen = pl.DataFrame({"id": ids[rows["robot"]], "time": rows["time"] + SHIFT, "x": x, "y": y})
    seen.filter(random.random(len(rows)) >= dropped).write_csv(path)
    return ids


def rightly_matched(camera, ids):
    return sum(robot.tracks == (str(ids[robot.robot]),) for robot in camera.robots)
