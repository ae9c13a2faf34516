"""The child process that counts queries, so that counting takes no time from the lineage writer's own core."""

import gc
import multiprocessing
import os
import signal
import threading
from contextlib import suppress
from multiprocessing.connection import Connection

from consumer.errors import UserError
from consumer.pipeline.counting.worker import CountingWorker, Report
from consumer.runtime import logs, metrics
from consumer.runtime.clock import Clock
from consumer.runtime.deadline import Deadline
from consumer.runtime.health import Health
from consumer.settings import Settings
from consumer.store.connection import connect
from consumer.store.working_set import LOADING_MODULES

_PART = "counting"
_RESTART_SECONDS = 5
_STOP_SECONDS = 10
_NICENESS = 2


class CountingProcess:
    """The parent's side. A child that dies is started again, and one whose parent dies ends at once."""

    def __init__(self, settings: Settings, health: Health, clock: Clock, until_caught_up: bool) -> None:
        self.is_caught_up = False
        self._settings = settings
        self._health = health
        self._clock = clock
        self._until_caught_up = until_caught_up
        self._restart_at: float | None = None
        self._shown: set[int] = set()
        self._start()

    def poll(self) -> None:
        """Take in the child's reports. Raises UserError if it cannot go on with these settings."""
        if self._restart_at is not None:
            if self._clock.monotonic() < self._restart_at:
                return
            self._start()
        try:
            while self._pipe.poll():
                self._show(self._pipe.recv())
        except (EOFError, OSError):
            self._stop()
            fault = f"the process that counts queries ended with status {self._child.exitcode}"
            if self._until_caught_up:
                raise UserError(fault) from None
            self._health.down(_PART, fault)
            self._restart_at = self._clock.monotonic() + _RESTART_SECONDS

    def close(self) -> None:
        """Let it commit and leave its group, so that other replicas take over at once."""
        with suppress(OSError):
            self._pipe.send(None)
        self._stop()

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")  # a fork would copy the Kafka clients without their threads
        self._pipe, theirs = context.Pipe()
        arguments = (self._settings, theirs, self._clock, self._until_caught_up)
        self._child = context.Process(target=_count, args=arguments, name=_PART)
        self._child.start()
        theirs.close()
        self._restart_at = None

    def _stop(self) -> None:
        self._child.join(_STOP_SECONDS)
        self._child.kill()
        self._child.join()
        self._pipe.close()

    def _show(self, report: Report) -> None:
        if report.fault is not None:
            if report.is_fatal:
                raise UserError(report.fault)
            self._health.down(_PART, report.fault)
            return
        self._health.up(_PART)
        if report.committed is not None:
            metrics.COUNTED_QUERIES.inc(report.committed.queries)
            metrics.UNREADABLE_QUERIES.inc(report.committed.unreadable)
            return
        self.is_caught_up, lag = report.is_caught_up, report.lag or {}
        for partition in self._shown - lag.keys():
            metrics.QUERY_LAG.remove(partition)
        for partition, count in lag.items():
            metrics.QUERY_LAG.labels(partition).set(count)
        self._shown = set(lag)


def _count(settings: Settings, pipe: Connection, clock: Clock, until_caught_up: bool) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):  # a terminal signals both processes, and the parent stops this one
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    logs.configure(settings)
    gc.freeze()
    gc.set_threshold(20_000)
    deadline = Deadline(settings.analysis_seconds, LOADING_MODULES)
    with suppress(BrokenPipeError):
        try:
            with deadline.ticking(), connect(settings) as driver:
                CountingWorker(settings, driver, deadline, clock, pipe.send, until_caught_up).run(pipe.poll)
        except UserError as error:
            pipe.send(Report(fault=str(error), is_fatal=True))


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(0)
