import os
import signal
import subprocess
import sys

import pytest


@pytest.mark.parametrize(("moment", "cold"), [("Compiling", True), ("Simulating", False)])
def test_ctrl_c_ends_a_run_quietly_and_writes_nothing(tmp_path, tmp_path_factory, moment, cold):
    cache = {"XDG_CACHE_HOME": str(tmp_path_factory.mktemp("cache"))} if cold else {}
    command = "sim --rounds 1000000000 --replicates 40 --csv a.csv --log a.db --headless"
    with subprocess.Popen(
        [sys.executable, "-m", "antswarm_host", *command.split()],
        cwd=tmp_path,
        env=os.environ | cache,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        assert any(moment in line for line in run.stderr)
        run.send_signal(signal.SIGINT)
        assert "Traceback" not in run.stderr.read()
    assert run.returncode == 130
    assert not list(tmp_path.iterdir())


PRESS_WHILE_IMPORTING = """
import signal, sys, weakref

def press(*_):
    signal.raise_signal(signal.SIGINT)

def on_event(event, details):
    if event == "import" and details[0] == {module!r}:
        {how}

sys.addaudithook(on_event)
from antswarm_host.cli.main import main
main()
"""


@pytest.mark.parametrize(
    ("module", "how"),
    [
        ("logging", "press()"),
        ("typer", "press()"),
        ("typer", "weakref.finalize(type('Lock', (), {})(), press)"),
    ],
)
def test_ctrl_c_during_start_up_is_quiet(module, how):
    program = PRESS_WHILE_IMPORTING.format(module=module, how=how)
    run = subprocess.run(
        [sys.executable, "-c", program, "sim", "--headless"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert (run.returncode, run.stdout, run.stderr) == (130, "", "")
