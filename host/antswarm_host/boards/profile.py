"""A board's profile: how to recognise it, and which driver runs each of its parts."""

import difflib
import functools
import re
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from antswarm_host.boards.family import FAMILIES, Family
from antswarm_host.boards.part import Part, read_parts
from antswarm_host.boards.pins import check_pins
from antswarm_sim.errors import BadInput
from antswarm_sim.settings import convert, read_toml

PROFILES = Path(__file__).with_name("profiles")
PARTS = ("board", "drive", "walls", "radio", "proximity", "lattice")
DRIVER_FAMILIES = {
    "antswarm_microbit": ("microbit",),
    "antswarm_i2c_chassis": ("microbit",),
    "antswarm_machine": ("esp32", "rp2", "pololu"),
    "antswarm_hbridge": ("esp32", "rp2", "pololu"),
    "antswarm_espnow": ("esp32",),
    "antswarm_alvik": ("esp32",),
    "antswarm_pololu": ("pololu",),
}
MAX_NAME = 40  # a robot says it in its hello

Table = dict[str, Any]


class ProfileFile(Struct, kw_only=True, forbid_unknown_fields=True):
    description: str = ""
    family: Literal["microbit", "esp32", "rp2", "pololu"]
    machine: str = "*"
    identifies: bool = False
    board: Table
    drive: Table | None = None
    walls: Table | None = None
    radio: Table | None = None
    proximity: Table | None = None
    lattice: Table | None = None


class Profile(Struct, frozen=True, kw_only=True):
    name: str
    description: str
    family: Family
    machine: str  # a wildcard pattern for os.uname().machine
    identifies: bool  # whether that names the whole robot, and not only its processor
    parts: dict[str, Part]
    path: Path | None  # of a user's own profile

    @property
    def folder(self) -> Path | None:
        """Where a user's own driver files are."""
        return self.path and self.path.parent

    @property
    def sensor(self) -> str:
        """The part that counts."""
        return next(name for name in ("lattice", "radio", "proximity") if name in self.parts)

    def fits(self, machine: str) -> bool:
        return fnmatchcase(machine, self.machine)


def load_profile(board: str | Path) -> Profile:
    """A built-in profile by name, or a user's TOML file by path."""
    path = Path(board)
    if path.suffix.lower() == ".toml" or path.is_file():
        return _read(path, path.parent)
    return builtin_profiles()[_builtin_path(str(board)).stem]


@functools.cache
def builtin_profiles() -> dict[str, Profile]:
    return {path.stem: _read(path, None) for path in _builtin_paths().values()}


def recognise(machine: str) -> list[Profile]:
    """The profiles that a board with this os.uname().machine may need. If not one, the user must choose."""
    fitting = [profile for profile in builtin_profiles().values() if profile.fits(machine)]
    return [profile for profile in fitting if profile.identifies] or fitting


def _read(path: Path, folder: Path | None) -> Profile:
    settings = _with_base(read_toml(path))
    try:
        file = convert(settings, ProfileFile)
        parts = read_parts({name: table for name in PARTS if (table := getattr(file, name))}, folder)
        _check_parts(parts, file.family)
        check_pins(parts.values(), file.machine)
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None
    return Profile(
        name=re.sub(r"[^\w-]", "-", path.stem, flags=re.ASCII)[:MAX_NAME],
        description=file.description,
        family=FAMILIES[file.family],
        machine=file.machine,
        identifies=file.identifies,
        parts=parts,
        path=path if folder else None,
    )


def _with_base(settings: Table) -> Table:
    """A table adds to the base's, unless it names another driver. `walls = false` leaves a part out."""
    merged = _with_base(read_toml(_builtin_path(str(settings.pop("base"))))) if "base" in settings else {}
    for key, value in settings.items():
        inherited = merged.get(key)
        if isinstance(value, dict) and isinstance(inherited, dict):
            same_driver = value.get("driver") in (None, inherited["driver"])
            value = inherited | value if same_driver else value
        merged[key] = None if key in PARTS and value is False else value
    return merged


def _check_parts(parts: dict[str, Part], family: str) -> None:
    for part in parts.values():
        if family not in DRIVER_FAMILIES.get(part.module, FAMILIES):
            raise BadInput(f"{part.module}.{part.driver} does not run on the {family} family")
    if "board" not in parts:
        raise BadInput("the [board] table is empty")
    if "lattice" not in parts and not ("drive" in parts and parts.keys() & {"radio", "proximity"}):
        raise BadInput("a robot needs a [drive] table, and a [radio] or [proximity] table to count with")


def _builtin_paths() -> dict[str, Path]:
    return dict(sorted((path.stem, path) for path in PROFILES.glob("*.toml")))


def _builtin_path(name: str) -> Path:
    """The end of a name will do, such as "cutebot", if only one has it."""
    paths, plain = _builtin_paths(), re.sub(r"[\s_]+", "-", name.strip().lower()).replace(":", "")
    ending = [known for known in paths if f"-{known}".endswith(f"-{plain}")]
    if len(ending) == 1:
        return paths[ending[0]]
    close = [known for known in paths if plain in known] or difflib.get_close_matches(
        plain, paths, cutoff=0.5
    )
    raise BadInput(f"unknown board {name!r}; choose {', '.join(close or paths)}, or a .toml profile")
