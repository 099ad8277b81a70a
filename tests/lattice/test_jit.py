import os
import subprocess
import sys

PROGRAM = """
import logging
logging.basicConfig(level=logging.INFO)
import antswarm_toy_kernel
print(antswarm_toy_kernel.run())
"""
KERNEL = """
from antswarm_sim.jit import kernel
from antswarm_toy_logic import logic

@kernel
def inner():
    return logic()

@kernel
def run():
    return inner()
"""


def test_kernels_are_cached_until_the_firmware_changes(tmp_path):
    def run():
        environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path), "PYTHONDONTWRITEBYTECODE": "1"}
        done = subprocess.run(
            [sys.executable, "-c", PROGRAM], cwd=tmp_path, env=environment, capture_output=True
        )
        return int(done.stdout), b"Compiling" in done.stderr

    (tmp_path / "antswarm_toy_kernel.py").write_text(KERNEL)
    (tmp_path / "antswarm_toy_logic.py").write_text("def logic(): return 1")
    assert [run(), run()] == [(1, True), (1, False)]
    (tmp_path / "antswarm_toy_logic.py").write_text("def logic(): return 2")
    assert run() == (2, True)
