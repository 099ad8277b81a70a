"""Brings robots' counts into the log. A robot is told to free its result only once that is on disk."""

import logging
import math

from antswarm_host.fleet.tracebacks import explain
from antswarm_host.log.records import VIRTUAL, Event, Final, Record, Robot, Trial
from antswarm_host.log.store import Log
from antswarm_host.trials.design import key_of
from antswarm_host.trials.peer import Command, Peer
from antswarm_host.trials.results import Reader, is_whole, recovered_trial
from antswarm_host.trials.swarm import Swarm
from antswarm_host.trials.view import View, view_of
from antswarm_record import (
    CHECK,
    FAILED,
    FORMAT,
    NUMBER,
    REBOOTED,
    RECORD_FORMAT,
    RECORD_LENGTH,
    ROUNDS,
    RUNNING,
    STATE,
    UNSAVED,
)
from antswarm_sim.errors import BadInput
from antswarm_wire import FREE, READ

FLUSH_SECONDS = 0.25  # for samples, which the robots' own series back up
RESULT_FLUSH_SECONDS = 0.02  # results that arrive together share a write
notices = logging.getLogger("antswarm")


class Book:
    """One trial's account: who is expected, and who has handed in."""

    def __init__(self, log: Log, trial: Trial) -> None:
        self.trial = trial
        self.reader = Reader(trial)
        self.robots = {robot.id: robot for robot in log.robots(trial.trial)}
        self.stored = self.robots.keys() - {robot.id for robot in log.robots(trial.trial, missing=True)}
        self.finals: dict[str, Final] = {}  # those that arrived during this command
        self.tethered: set[str] = set()

    @property
    def expected(self) -> int:
        return max(len(self.robots), self.trial.settings.get("robots", 0))

    @property
    def complete(self) -> bool:
        return len(self.stored) >= self.expected


class Keeper:
    def __init__(self, log: Log, swarm: Swarm) -> None:
        self.log = log
        self.swarm = swarm
        self.books: dict[int, Book] = {}  # by the number that robots know the trial by
        self._unknown: set[int] = set()
        self._rows: list[Record] = []
        self._arrived: dict[tuple[str, int], Final] = {}  # in `_rows`, by robot and trial
        self._on_disk: set[tuple[str, int]] = set()
        self._doubted: dict[str, list[int]] = {}
        self._flush_due = -math.inf
        swarm.on_progress = self._note_progress
        swarm.on_unplugged = self._note_unplugged

    def book(self, token: int) -> Book | None:
        if token not in self.books and token not in self._unknown:
            if trial := self.log.find_trial(key_of(token)):
                self.books[token] = Book(self.log, trial)
            else:
                self._unknown.add(token)
        return self.books.get(token)

    def open(self, token: int, trial: Trial) -> Book:
        self.books[token] = Book(self.log, self.log.trial(self.log.add_trial(trial)))
        return self.books[token]

    def enrol(self, book: Book, peer: Peer, number: int, marked: bool | None) -> None:
        label = peer.name if peer.name != peer.id else None
        robot = Robot(book.trial.trial, peer.id, number, label, marked, peer.hello.board, peer.hello.firmware)
        book.robots[peer.id] = robot
        if peer.hello.virtual and book.trial.kind != VIRTUAL:
            self.log.revise(book.trial.trial, kind=VIRTUAL)
            book.trial = self.log.trial(book.trial.trial)
        self._rows.append(robot)

    def wish(self, peer: Peer) -> Command | None:
        """The next step in collecting a robot whose trial has ended."""
        result = peer.id, peer.trial
        if not peer.ended or result in self._arrived:
            return None
        if result in self._on_disk:
            return FREE, peer.trial
        if peer.read_to < RECORD_LENGTH:
            return READ, peer.read_to
        # A record that could not be saved has no checksum, and must read the same twice.
        if is_whole(peer.record) or self._doubted.get(peer.id) == peer.record:
            self._take(peer, list(peer.record))
            return None
        self._doubted[peer.id], peer.read_to = list(peer.record), 0
        return READ, 0

    def views(self) -> list[View]:
        """In the log's order."""
        books = sorted(self.books.items(), key=lambda item: item[1].trial.trial)
        return [view_of(token, book, self.swarm) for token, book in books]

    def has(self, peer: Peer) -> bool:
        return (peer.id, peer.trial) in self._on_disk

    def _take(self, peer: Peer, record: list[int]) -> None:
        if record[FORMAT] != RECORD_FORMAT:
            raise BadInput(
                f"{peer.name} holds a result in format {record[FORMAT]}; upgrade antswarm to collect it"
            )
        if not (book := self.book(peer.trial)):
            book = self.open(peer.trial, recovered_trial(peer, record))
            notices.warning(
                "Trial %d began in another log; `antswarm merge` joins the two.", book.trial.trial
            )
        if peer.id not in book.robots:
            self.enrol(book, peer, record[NUMBER], None)
        route = "radio" if not peer.port else "tethered" if peer.id in book.tethered else "docked"
        final = book.reader.final(peer, record, route)
        self._rows += [*book.reader.series(peer, record), *book.reader.property_counts(peer, record), final]
        if record[STATE] == REBOOTED:
            self._event(book, peer, "rebooted", "it stood still, and kept its last checkpoint")
        if record[STATE] == FAILED:
            self._event(book, peer, "failed", explain("\n".join(peer.text), peer.hello.firmware))
        if record[CHECK] == UNSAVED:
            self._event(book, peer, "unsaved", "it cannot write checkpoints; is its flash full?")
        if book.robots[peer.id].marked not in (None, final.marked):  # so no one count was true throughout
            self.log.revise(book.trial.trial, true_marked=None)
        self._arrived[peer.id, peer.trial] = final
        self._flush_due = min(self._flush_due, self.swarm.now + RESULT_FLUSH_SECONDS)

    def _note_progress(self, peer: Peer) -> None:
        record = peer.record
        if record[STATE] == RUNNING and (book := self.book(peer.trial)):
            book.tethered.add(peer.id)
            if record[ROUNDS]:
                self._rows.append(book.reader.sample(peer, record))
                if book.reader.further:
                    self._rows += book.reader.property_counts(peer, record)

    def _note_unplugged(self, peer: Peer) -> None:
        if peer.state == RUNNING and (book := self.book(peer.trial)):
            self._event(book, peer, "unplugged", "")

    def _event(self, book: Book, peer: Peer, kind: str, detail: str) -> None:
        self._rows.append(Event(book.trial.trial, peer.id, peer.record[ROUNDS], kind, detail))
        told = "".join(c for c in detail if c.isprintable() or c == "\n")
        notices.warning("%s: %s at round %d%s", peer.name, kind, peer.record[ROUNDS], told and f": {told}")

    def flush(self, *, now: bool = False) -> None:
        if self._rows and (now or self.swarm.now >= self._flush_due):
            self.log.store(self._rows)
            self._rows = []
            self._flush_due = self.swarm.now + FLUSH_SECONDS
            for (robot, token), final in self._arrived.items():
                self._on_disk.add((robot, token))
                self.books[token].stored.add(robot)
                self.books[token].finals[robot] = final
            self._arrived = {}
