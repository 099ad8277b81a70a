"""How much more often a trial's robots were near each other than its simulated twin's are."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from antswarm_host.camera.film import MOMENTS, Film
from antswarm_host.camera.floor import measure_spread
from antswarm_host.camera.pairs import Pairs
from antswarm_host.camera.stored import read_cameras
from antswarm_host.log.left_out import COMPLETE
from antswarm_host.log.records import Trial
from antswarm_host.log.store import Log
from antswarm_sim.arena.scenario import ArenaScenario
from antswarm_sim.errors import BadInput

TWIN_ROBOT_ROUNDS = 200_000


def excess_meetings(log: Log, trials: Sequence[Trial], twin: ArenaScenario) -> float:
    """Robots that gather count more, by this multiple, than their sensing area explains."""
    spreads = {
        camera.trial: camera.spread
        for camera in read_cameras(log, trials)
        if camera.spread and camera.whole_floor and camera.seconds >= COMPLETE * camera.trial_seconds
    }
    if lacking := [trial.trial for trial in trials if trial.trial not in spreads]:
        raise BadInput(
            f"trial {lacking[0]} has no film of its whole floor and time; add one with "
            f"`antswarm tracks FILE --log LOG --trial {lacking[0]}`, or pick a --trial"
        )
    film, within = _film_of(twin), float(np.mean([spread.within for spread in spreads.values()]))
    usual = measure_spread(
        Pairs(film, within), film.seen, slice(0, len(film.seen)), within, twin.layout, None
    )
    if not usual:
        raise BadInput("simulated robots like these hardly meet, so the camera has nothing to correct by")
    return float(np.mean([spread.ratio for spread in spreads.values()])) / usual.ratio


def _film_of(twin: ArenaScenario) -> Film:
    rounds = max(100, TWIN_ROBOT_ROUNDS // twin.robots)
    world, places = replace(twin.lasting(rounds), start="uniform", replicates=1).world(), []
    for _ in range(rounds):
        world.advance(1)
        places.append(np.array(world.positions(), np.float32))
    wrap = np.array(twin.layout.size) if twin.layout.wraps else None
    return Film([], np.repeat(np.array(places)[:, :, None], len(MOMENTS), axis=2), 0, wrap, {})
