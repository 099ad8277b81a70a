"""Runs pieces of a sweep on this computer's cores or on a Dask cluster. Both give the same integers."""

import logging
import multiprocessing.connection
import os
import signal
import threading
from collections.abc import Generator, Iterator, Mapping
from concurrent.futures import (
    BrokenExecutor,
    CancelledError,
    Executor,
    ProcessPoolExecutor,
    ThreadPoolExecutor,
    as_completed,
)
from contextlib import ExitStack, contextmanager
from typing import Any

from antswarm_host.log.provenance import code_version
from antswarm_host.sweep.jobs import Job, run_job
from antswarm_sim.errors import BadInput

CONNECT_SECONDS = 10

Finished = Generator[tuple[str, bytes], None, None]


class SweepFailed(OSError):
    """The workers could not finish. What they did finish is kept."""


def run_locally(jobs: Mapping[str, Job], workers: int) -> Finished:
    """Compiled code frees the interpreter, so threads will do. The firmware engine needs processes."""
    if workers == 1 or len(jobs) < 2:
        yield from ((key, run_job(job)) for key, job in jobs.items())
    elif any(job.scenario.engine == "firmware" for job in jobs.values()):
        yield from _in_processes(jobs, min(workers, len(jobs)))
    else:
        yield from _in_threads(jobs, workers)


def _in_threads(jobs: Mapping[str, Job], workers: int) -> Finished:
    ended = threading.Event()

    def check(share_done: float) -> None:
        if ended.is_set():
            raise CancelledError

    try:
        yield from _gather(ThreadPoolExecutor(workers), jobs, check)
    finally:
        ended.set()


def _in_processes(jobs: Mapping[str, Job], workers: int) -> Finished:
    context = multiprocessing.get_context("spawn")
    lifeline, held = context.Pipe(duplex=False)
    try:
        with held:
            pool = ProcessPoolExecutor(workers, context, _live_by, (lifeline,))
            with _ctrl_c_held_back():  # workers inherit that, so none prints a traceback while it starts
                for _ in range(workers):
                    pool.submit(int)
            yield from _gather(pool, jobs)
    except BrokenExecutor:
        raise SweepFailed("a worker process died; run the same command again to resume") from None


@contextmanager
def _ctrl_c_held_back() -> Iterator[None]:
    with ExitStack() as restore:
        if hasattr(signal, "pthread_sigmask"):
            before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            restore.callback(signal.pthread_sigmask, signal.SIG_SETMASK, before)
        yield


def _live_by(lifeline: Any) -> None:
    """End this worker when the sweep lets go of the other end, even by being killed."""

    def watch() -> None:
        multiprocessing.connection.wait([lifeline])
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def _gather(pool: Executor, jobs: Mapping[str, Job], *arguments: Any) -> Finished:
    try:
        keys = {pool.submit(run_job, job, *arguments): key for key, job in jobs.items()}
        for future in as_completed(keys):
            yield keys.pop(future), future.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def run_on_cluster(jobs: Mapping[str, Job], scheduler: str) -> Finished:
    """Dask gives the jobs of a worker that dies to the others."""
    client = _connect(scheduler)
    from distributed import KilledWorker
    from distributed import as_completed as as_they_finish

    try:
        if not client.nthreads():
            logging.getLogger("antswarm").info("Waiting for a worker to join %s.", scheduler)
        futures = client.map(_run_same_code, list(jobs.values()), version=code_version(), pure=False)
        keys = {future.key: key for future, key in zip(futures, jobs, strict=True)}
        for future, data in as_they_finish(futures, with_results=True, loop=client.loop):
            if isinstance(data, BaseException):
                raise data
            yield keys[future.key], data
            future.release()
    except (KilledWorker, CancelledError, ImportError) as error:
        raise SweepFailed(f"the cluster failed ({error}); run the same command again to resume") from None
    finally:
        client.close(timeout=CONNECT_SECONDS)


def _connect(scheduler: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise BadInput("--scheduler needs Dask: install antswarm with its `cluster` extra") from None
    try:
        return Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise BadInput(f"no Dask scheduler answers at {scheduler}: {error}") from None


def _run_same_code(job: Job, version: str) -> bytes:
    if code_version() != version:
        raise SweepFailed(f"a worker has antswarm {code_version()}, and this is {version}; install the same")
    return run_job(job)
