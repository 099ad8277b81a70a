"""Halting every robot within reach. They keep their counts."""

from collections.abc import Sequence
from dataclasses import dataclass

from antswarm_host.trials.session import Ports, Session, connected, listed
from antswarm_host.trials.stop_requests import make_request
from antswarm_sim.errors import BadInput

CONFIRM_SECONDS = 10.0


@dataclass(frozen=True)
class Halt:
    still: list[str]  # the robots known to stand still
    relayed: list[str]  # the ports whose robots another antswarm command stopped
    problems: list[str]


def stop_robots(ports: Ports = (), *, ignore: Sequence[str] = ()) -> Halt:
    """A port that is missing or busy does not keep the other robots from stopping."""
    with connected(ports, ignore, required=False) as cables:
        refusals = dict(cables.refusals)
        if not (refusals or cables.paths()):
            cables.require()
        requests = {path: make_request(path) for path in refusals}
        try:
            session = Session(cables)
            swarm = session.swarm
            swarm.stop()
            session.find()
            session.follow(
                lambda peer: None,
                lambda: (
                    not swarm.not_stopped() and not any(request.exists() for request in requests.values())
                ),
                CONFIRM_SECONDS,
            )
            ignored = [path for path, request in requests.items() if request.exists()]
        finally:
            for request in requests.values():
                request.unlink(missing_ok=True)
        problems = [*session.foreigners(), *session.unanswered(), *(refusals[path] for path in ignored)]
        try:
            cables.require()
        except BadInput as missing:
            problems.append(str(missing))
        if swarm.gateways and not swarm.peers:
            problems.append(session.why_nobody())
        moving = [peer.name for peer in swarm.not_stopped()]
        if moving:
            problems.append(f"not known to have stopped: {listed(moving)}")
        still = sorted({peer.name for peer in swarm.peers.values()} - set(moving))
        return Halt(still, [path for path in requests if path not in ignored], problems)
