"""StarRocks' catalog for `run`: read in the background, so that the log never waits for it."""

import logging
import time
from collections.abc import Iterable
from contextlib import closing, suppress
from queue import Empty, Full, Queue
from threading import Event, Thread

from consumer.catalog import information_schema
from consumer.catalog.batches import SnapshotBatch
from consumer.catalog.connection import CatalogError, Connection, UnreachableError
from consumer.catalog.lookup_queue import LookupQueue, LookupRequest
from consumer.catalog.scan import GRANT_ADVICE, CatalogScan
from consumer.catalog.scope import catalog_to_ask
from consumer.catalog.stream_loads import LoadReader
from consumer.runtime import metrics
from consumer.settings import Settings
from lineage_core.model.names import TableName

__all__ = ["CatalogWatcher", "SnapshotBatch"]

log = logging.getLogger(__name__)

_FIRST_RETRY_SECONDS = 2.0
_LAST_RETRY_SECONDS = 60.0
_POLL_SECONDS = 0.05


class CatalogWatcher:
    """No method blocks, and without a StarRocks host all do nothing. Call them from one thread."""

    def __init__(self, settings: Settings) -> None:
        """Check the settings, without connecting. Raises UserError for those that can never work."""
        self._settings = settings
        self._workers: tuple[_Syncs, _Lookups, _Loads] | None = None
        if settings.starrocks_host:
            Connection(settings)
        metrics.CATALOG_ENABLED.set(bool(settings.starrocks_host))

    def start(self) -> None:
        """Read the whole catalog now and then periodically. May follow `stop`."""
        if self._settings.starrocks_host and self._workers is None:
            self._workers = (_Syncs(self._settings), _Lookups(self._settings), _Loads(self._settings))
            for worker in self._workers:
                worker.start()

    def stop(self) -> None:
        """Forget all that is waiting. A question that StarRocks is working on ends in the background."""
        for worker in self._workers or ():
            worker.stopped.set()
        self._workers = None

    def want(self, names: Iterable[TableName]) -> None:
        """Look these up, unless that was done lately. Takes `Outcome.missing` as it is."""
        if self._workers is None:
            return
        for name in names:
            if catalog := catalog_to_ask(self._settings, name):
                self._workers[1].requests.add(LookupRequest(catalog, name.database, name.name))

    def take(self) -> list[SnapshotBatch]:
        """What is ready for `LineageEngine.learn`, in order: no more than suits one transaction."""
        return [batch for worker in self._workers or () for batch in worker.take()]

    @property
    def is_busy(self) -> bool:
        """Whether more is on its way to `take`. Work that waits for StarRocks to come back does not count."""
        # In this order: a worker hands over its result before it rests.
        return any(worker.is_working() or not worker.results.empty() for worker in self._workers or ())


class _Worker(Thread):
    def __init__(self, name: str, settings: Settings, room: int) -> None:
        super().__init__(name=name, daemon=True)
        self._settings = settings
        self._connection = Connection(settings)
        self.results: Queue[SnapshotBatch] = Queue(room)
        self.stopped = Event()

    def is_working(self) -> bool:
        raise NotImplementedError

    def take(self) -> list[SnapshotBatch]:
        taken = []
        with suppress(Empty):
            for _ in range(self.results.maxsize):
                taken.append(self.results.get_nowait())
        return taken

    def _hand_over(self, batch: SnapshotBatch) -> None:
        while not self.stopped.is_set():
            with suppress(Full):
                self.results.put(batch, timeout=_POLL_SECONDS)
                return


class _Syncs(_Worker):
    def __init__(self, settings: Settings) -> None:
        super().__init__("catalog-sync", settings, room=1)
        self._is_resting = False

    def is_working(self) -> bool:
        return not self._is_resting

    def run(self) -> None:
        period, retry = self._settings.starrocks_sync_seconds, _FIRST_RETRY_SECONDS
        while not self.stopped.is_set():
            self._is_resting = False
            scan = CatalogScan(self._connection, self._settings, self.stopped.is_set)
            if self._sync(scan):
                rest, retry = period, _FIRST_RETRY_SECONDS
            elif scan.found:  # trying again costs as much as a whole sync
                rest = retry = min(max(retry * 2, _LAST_RETRY_SECONDS), period)
            else:
                rest = min(retry, _LAST_RETRY_SECONDS, period)
                retry = rest * 2
            self._is_resting = True
            self.stopped.wait(rest)

    def _sync(self, scan: CatalogScan) -> bool:
        try:
            for batch in scan.batches():
                self._hand_over(batch)
                if self.stopped.is_set():
                    return False
        except CatalogError as error:
            scan.failures.append(str(error))
        except Exception as error:  # a reply of a shape never seen must not end the syncs
            log.exception("A catalog sync failed unexpectedly")
            scan.failures.append(type(error).__name__)
        if self.stopped.is_set():
            return False
        if scan.failures:
            metrics.CATALOG_ERRORS.inc()
            log.warning("The catalog was not read whole, and will be tried again: %s", "; ".join(scan.failures[:3]))
            return False
        metrics.CATALOG_LAST_SYNC.set(time.time())
        if scan.found:
            log.info("Read %d tables and views from %s", scan.found.total(), self._connection.place)
        else:
            user = self._settings.starrocks_user
            log.warning("%s shows the user %s no table: %s", self._connection.place, user, GRANT_ADVICE)
        return True


class _Lookups(_Worker):
    """A thread of its own, so that a long sync holds up no look-up."""

    def __init__(self, settings: Settings) -> None:
        super().__init__("catalog-lookup", settings, room=20)
        self.requests = LookupQueue()
        self._failures_in_a_row = 0

    def is_working(self) -> bool:
        return self._failures_in_a_row < 2 and self.requests.first() is not None

    def run(self) -> None:
        while not self.stopped.wait(self._rest()):
            with closing(self._connection):
                while not self.stopped.is_set() and (request := self.requests.first()) and self._look_up(request):
                    self._failures_in_a_row = 0

    def _rest(self) -> float:
        """Return the seconds to wait, which grow from the second failure on. One failure may be the table's own."""
        if self._failures_in_a_row < 2:
            return _POLL_SECONDS
        return min(_FIRST_RETRY_SECONDS * 2.0 ** min(self._failures_in_a_row - 2, 10), _LAST_RETRY_SECONDS)

    def _look_up(self, request: LookupRequest) -> bool:
        try:
            asked_at = information_schema.clock(self._connection)
            if found := list(information_schema.snapshots(self._connection, *request)):
                self._hand_over(SnapshotBatch(found, asked_at))
        except Exception as error:
            metrics.CATALOG_ERRORS.inc()
            log.warning("Cannot look up %s: %s", ".".join(request), error, exc_info=not isinstance(error, CatalogError))
            self._failures_in_a_row += 1
            if not isinstance(error, UnreachableError):
                self.requests.done(request)
            return False
        self.requests.done(request)
        return True


class _Loads(_Worker):
    def __init__(self, settings: Settings) -> None:
        super().__init__("catalog-loads", settings, room=1)
        self._is_resting = not settings.starrocks_loads_seconds

    def is_working(self) -> bool:
        return not self._is_resting

    def run(self) -> None:
        period, reader = self._settings.starrocks_loads_seconds, LoadReader(self._connection, self._settings)
        while period and not self.stopped.is_set():
            self._is_resting = False
            try:
                with closing(self._connection):
                    batches = reader.read()
                for batch in batches:
                    self._hand_over(batch)
            except Exception as error:
                metrics.CATALOG_ERRORS.inc()
                log.warning("Cannot read the Stream Loads: %s", error, exc_info=not isinstance(error, CatalogError))
            self._is_resting = True
            self.stopped.wait(period)
