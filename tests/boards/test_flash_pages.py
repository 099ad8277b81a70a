"""A micro:bit's filesystem on its maker's image: packed firmware, and two pages kept for checkpoints."""

from pathlib import Path

import pytest

import antswarm_record as place
from antswarm_host.boards.profile import builtin_profiles, load_profile
from antswarm_host.fleet.build import build_hex
from antswarm_host.fleet.bundle import CHECKPOINTS, Choice, files_of, make_bundle
from antswarm_host.fleet.home import swarm_key
from antswarm_host.fleet.pages import pages_kept_clear, spare_chunks
from antswarm_wire import STOP
from rigs.emulated import TRIAL, Bench

BOARD = "microbit-cutebot"
CHASSIS = [name for name, profile in builtin_profiles().items() if profile.family.name == "microbit"]
EXAMPLES = Path(__file__).parents[2] / "examples" / "controllers"
# As many checkpoints as a default trial has, in two seconds.
HURRIED = {place.LAST_ROUND: 20, place.LEAD_OUT: 1, place.SAVE_EVERY: 1, place.ROUND_MS: 100}


def bench_with(folder, choice, seed=0):
    build_hex(folder / "robot.hex", BOARD, choice)
    return Bench(folder / "robot.hex", seed=seed)


def sweeps_in_a_trial(bench):
    earlier = bench.sweeps
    assert bench.trial(HURRIED)[place.STATE : place.ROUNDS + 1] == [place.FINISHED, 20]
    return bench.sweeps - earlier


@pytest.mark.parametrize("chassis", CHASSIS)
def test_the_default_bundle_leaves_two_pages_clear(chassis):
    """Past that, a robot sweeps its filesystem in every trial. Make the firmware smaller."""
    bundle = make_bundle(load_profile(chassis), Choice())
    assert spare_chunks(files_of(bundle, bytes(range(128, 144)))) >= 0


def test_a_robot_with_the_default_hex_never_sweeps(tmp_path):
    assert sweeps_in_a_trial(bench_with(tmp_path, Choice())) == 0


def test_flashing_by_cable_ends_the_sweeps_and_keeps_the_users_file(tmp_path):
    bench = bench_with(tmp_path, Choice(controller=EXAMPLES / "gather.py"), seed=4)
    assert 0 < sweeps_in_a_trial(bench) <= 4
    bench.device().write("notes", b"mine")
    bench.flash(bundle := make_bundle(load_profile(BOARD), Choice()))
    assert sweeps_in_a_trial(bench) == 0
    device = bench.device()
    assert {*device.names()} == {*files_of(bundle, swarm_key()), *CHECKPOINTS, "notes"}
    assert device.read("notes") == b"mine"


def test_a_result_outlasts_a_flash_that_is_cut_short_and_the_next_removes_its_fillers(tmp_path):
    bench, bundle = bench_with(tmp_path, Choice()), make_bundle(load_profile(BOARD), Choice())
    bench.start()
    bench.ask(STOP, TRIAL)
    result, device = bench.record(), bench.device()
    device.remove("main.py")
    with pytest.raises(KeyboardInterrupt), pages_kept_clear(device, needed=0):
        raise KeyboardInterrupt
    assert len(device.names()) > 50
    bench.flash(bundle)
    assert bench.record() == result
    assert {*bench.device().names()} == {*files_of(bundle, swarm_key()), *CHECKPOINTS}
