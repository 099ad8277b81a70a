"""A micro:bit hex that holds MicroPython and the firmware, for flashing by drag and drop."""

from pathlib import Path

import micropython_microbit_fs as microbit_fs

from antswarm_host.boards.profile import load_profile
from antswarm_host.files import check_output
from antswarm_host.fleet.bundle import Choice, files_of, make_bundle
from antswarm_host.fleet.controller import remember_controller
from antswarm_host.fleet.home import replacing_privately, swarm_key
from antswarm_host.fleet.program import Bundle, remember
from antswarm_sim.errors import BadInput


def build_hex(path: Path | str, board: str | Path, choice: Choice | None = None) -> Bundle:
    path, choice, profile = Path(path), choice or Choice(), load_profile(board)
    if profile.family.name != "microbit":
        raise BadInput(f"only a micro:bit takes a hex; use `antswarm flash` for {profile.name}")
    if path.suffix.lower() != ".hex":
        raise BadInput(f"a micro:bit would ignore {path}; end its name with .hex")
    check_output(path, choice.controller, profile.path)
    bundle = make_bundle(profile, choice)
    files = [microbit_fs.File(name, data) for name, data in files_of(bundle, swarm_key()).items()]
    image = microbit_fs.add_files(microbit_fs.get_bundled_hex(2).content, files)
    remember(bundle)
    if choice.program:
        remember_controller(choice.program)
    with replacing_privately(path) as draft:
        draft.write_text(image)
    return bundle
