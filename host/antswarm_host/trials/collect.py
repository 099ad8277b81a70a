"""Collecting results from robots that were docked, out of reach, or left running by a host that died."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from antswarm_host.log.records import REAL, VIRTUAL
from antswarm_host.log.store import Log, check_log
from antswarm_host.trials.keeper import Keeper
from antswarm_host.trials.peer import Command, Peer
from antswarm_host.trials.session import Ports, Session, Watch, connected, listed
from antswarm_host.trials.settings import checked
from antswarm_host.trials.view import Outcome, early_endings
from antswarm_record import ARMED, IDLE
from antswarm_sim.errors import BadInput


def collect(
    ports: Ports,
    log: Path | str,
    *,
    wait: bool = False,
    patience: float | None = None,
    ignore: Sequence[str] = (),
    watch: Watch | None = None,
    cancel: threading.Event | None = None,
) -> Outcome:
    """Store every result within reach, waiting for robots that are still running.

    With `wait`, go on taking robots as they are plugged in, until their trial is complete.
    """
    seconds = checked(None, {"patience": patience}).patience
    check_log(log, every_page=True)
    with connected(ports, ignore, required=not wait) as cables:
        session = Session(cables, watch, cancel)
        session.swarm.welcoming = wait
        if not wait:
            _find_someone(session)
        with Log(log, create=True) as opened:
            return Collection(session, Keeper(opened, session.swarm), wait, seconds).conduct()


def _find_someone(session: Session) -> None:
    swarm = session.swarm
    session.find(until=lambda: bool(swarm.peers))
    if not swarm.peers and not session.cancel.is_set():
        raise BadInput(session.why_nobody())


class Collection:
    def __init__(self, session: Session, keeper: Keeper, wait: bool, patience: float) -> None:
        self.session = session
        self.swarm = session.swarm
        self.keeper = session.keeper = keeper
        self.wait = wait
        self.patience = patience

    def conduct(self) -> Outcome:
        session, keeper = self.session, self.keeper
        self._open_latest()
        try:
            session.follow(self._wish, self._over)
        finally:
            self._note_never_started()
            unheard = keeper.settle()
        session.show()
        views = keeper.views()
        books = {book.trial.key: book for book in keeper.books.values()}
        problems = session.foreigners() + ([] if self.wait else session.unanswered()) + unheard
        for view in views:
            problems += early_endings(books[view.trial.key], view, excusing=("stopped",))
            if view.collected < view.expected:
                problems.append(f"trial {view.trial.trial}: collected {view.tally}")
        if unread := [peer.name for peer in self.swarm.peers.values() if peer.state and not keeper.has(peer)]:
            problems.append(f"still armed, running or out of reach: {listed(unread)}")
        return Outcome(views, problems)

    def _open_latest(self) -> None:
        """The latest trial is expected even before any of its robots has been seen."""
        log = self.keeper.log
        with suppress(ValueError):
            trial = log.latest([REAL, VIRTUAL])
            if trial and (log.robots(trial.trial, missing=True) or not self.wait):
                self.keeper.book(int(trial.key, 16))

    def _note_never_started(self) -> None:
        """Robots that still wait for their button, when their trial is over."""
        peers, keeper = self.swarm.peers.values(), self.keeper
        for token, book in keeper.books.items():
            for peer in peers:
                # One that was seen armed only before the end may have started since.
                if (peer.trial, peer.state) == (token, ARMED) and peer.heard > book.over_since:
                    keeper.note_never_started(book, peer)

    def _wish(self, peer: Peer) -> Command | None:
        if peer.state != IDLE:
            self.keeper.book(peer.trial)
        return self.keeper.wish(peer)

    def _over(self) -> bool:
        books = self.keeper.books.values()
        if self.session.cancel.is_set():
            return True
        if any(map(self._worth_waiting_for, self.swarm.peers.values())):
            return False
        return bool(books) and all(book.complete for book in books) if self.wait else self.session.all_found

    def _worth_waiting_for(self, peer: Peer) -> bool:
        if peer.state == IDLE or self.swarm.is_gone(peer, self.patience):
            return False
        if self.keeper.has(peer) and not self.swarm.route(peer):
            return False
        book = self.keeper.book(peer.trial)
        return (
            self.wait or peer.state != ARMED or bool(book and book.trial.settings.get("started_by") == "now")
        )
