import pytest

from antswarm_sim.estimates import Scale


@pytest.fixture
def log(tmp_path):
    return tmp_path / "trials.db"


@pytest.fixture
def no_pilot(monkeypatch):
    """Wheeled trials get a fixed scale, which spares each test a pilot simulation."""
    scale = Scale(factors=((1, 1.0), (1000, 3.0)), sensing_area=None, share_gain=0.01)
    monkeypatch.setattr("antswarm_sim.arena.twin.trial_scale", lambda *_, **__: scale)
