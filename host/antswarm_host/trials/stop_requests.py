"""How `trial stop` reaches robots whose port another antswarm command holds: by a file that names it."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

from antswarm_host.fleet.home import home


def request_for(port: str) -> Path:
    return home("stop", hashlib.sha256(os.fsencode(os.path.realpath(port))).hexdigest()[:16])


def make_request(port: str) -> Path:
    request = request_for(port)
    request.parent.mkdir(parents=True, exist_ok=True)
    request.touch()
    return request


def waiting_requests(ports: Iterable[str], since: float) -> list[Path]:
    """Those for any of these ports. One from before `since` was left by a command that died."""
    try:
        recent = {request for request in home("stop").iterdir() if request.stat().st_mtime >= since}
    except OSError:
        return []
    return [request for request in map(request_for, ports) if request in recent] if recent else []
