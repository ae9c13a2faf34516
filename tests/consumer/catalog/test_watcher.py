import time
from contextlib import contextmanager

from consumer.catalog import lookup_queue
from consumer.catalog.lookup_queue import LookupQueue, LookupRequest
from consumer.catalog.watcher import CatalogWatcher
from consumer.runtime import metrics
from consumer.settings import Settings
from lineage_core.model.names import dictionary_name, location_name, table_name
from tests.consumer.pipeline.running import wait_for


@contextmanager
def watching(settings):
    watcher = CatalogWatcher(settings)
    watcher.start()
    try:
        yield watcher
    finally:
        watcher.stop()


def drained(watcher):
    """The names of all that comes until it rests."""
    names = []

    def rests():
        names.extend(snapshot.name for batch in watcher.take() for snapshot in batch.snapshots)
        return not watcher.is_busy

    wait_for(rests)
    return names


def metric(name):
    return metrics.RUN.get_sample_value(f"{metrics.PREFIX}_catalog_{name}")


def table(name, catalog="default_catalog"):
    return table_name(catalog, "db", name)


def test_without_a_host_it_does_nothing():
    with watching(Settings()) as watcher:
        watcher.want([table("t")])
        assert (watcher.take(), watcher.is_busy, metric("enabled")) == ([], False, 0)


def test_it_reads_everything_at_each_start(frontend):
    frontend.table("db.t", "a")
    before = time.time()
    with watching(frontend.settings()) as watcher:
        assert drained(watcher) == ["t"]
        assert metric("enabled") == 1
        assert metric("last_sync_timestamp_seconds") >= before
        watcher.stop()
        watcher.start()
        assert drained(watcher) == ["t"]


def test_it_reads_everything_again_periodically(frontend):
    with watching(frontend.settings(starrocks_sync_seconds=0.2)) as watcher:
        assert drained(watcher) == []
        frontend.table("db.t", "a")
        assert wait_for(watcher.take)[0].snapshots[0].name == "t"


def test_a_table_is_looked_up_once_whether_found_or_not(frontend):
    with watching(frontend.settings()) as watcher:
        drained(watcher)
        frontend.table("db.t", "a")
        frontend.table("db.unwanted", "a")
        for expected in (["t"], []):
            watcher.want([table("t"), table("gone"), table("gone")])
            assert drained(watcher) == expected
        assert len(frontend.asked("'gone'")) == 1


def test_only_tables_of_the_catalogs_asked_for_are_looked_up(frontend):
    frontend.table("hive.other.t", "a")
    with watching(frontend.settings(default_catalog_name="prod", starrocks_catalogs="hive")) as watcher:
        drained(watcher)
        for name in ("db.own", "hive.db.lake", "iceberg.db.far"):
            frontend.table(name, "a")
        watcher.want([table("own", "prod"), table("lake", "hive"), table("far", "iceberg")])
        watcher.want([location_name("s3://far/x"), dictionary_name("prod", "far")])
        assert drained(watcher) == ["own", "lake"]
        assert frontend.asked("far") == []


def test_a_sync_that_hangs_holds_up_no_look_up(frontend):
    frontend.table("db.t", "a")
    frontend.hangs = "SHOW DATABASES"
    with watching(frontend.settings(starrocks_timeout_seconds=600)) as watcher:
        watcher.want([table("t")])
        assert wait_for(watcher.take)[0].snapshots[0].name == "t"


def test_a_look_up_that_hangs_is_given_up_for_the_next(frontend):
    with watching(frontend.settings(starrocks_timeout_seconds=2)) as watcher:
        drained(watcher)
        frontend.table("db.t", "a")
        frontend.hangs, errors = "'slow'", metric("errors_total")
        watcher.want([table("slow"), table("t")])
        assert drained(watcher) == ["t"]
        assert metric("errors_total") == errors + 1


def test_while_starrocks_is_down_nothing_waits_and_afterwards_all_arrives(frontend):
    frontend.table("db.t", "a")
    frontend.stop()
    errors, synced = metric("errors_total"), metric("last_sync_timestamp_seconds")
    with watching(frontend.settings()) as watcher:
        watcher.want([table("t")])
        assert drained(watcher) == []
        assert metric("errors_total") > errors
        assert metric("last_sync_timestamp_seconds") == synced

        frontend.start()
        arrived = []
        wait_for(lambda: arrived.extend(drained(watcher)) or arrived == ["t", "t"])
        wait_for(lambda: metric("last_sync_timestamp_seconds") > synced)


def test_a_miss_is_forgotten_in_time():
    now, request = 0, LookupRequest("c", "d", "t")
    requests = LookupQueue(lambda: now)
    requests.add(request)
    requests.done(request)
    requests.add(request)
    assert requests.first() is None
    now = lookup_queue.MEMORY_SECONDS
    requests.add(request)
    assert requests.first() == request


def test_the_list_and_its_memory_are_bounded():
    requests = LookupQueue(lambda: 0)
    many = [LookupRequest("c", "d", f"t{number}") for number in range(lookup_queue.MAX_REMEMBERED + 1)]
    for request in many:
        requests.add(request)
        requests.done(request)
    for request in (many[1], many[0]):
        requests.add(request)
    assert requests.first() == many[0]

    for request in many:
        requests.add(request._replace(database="other"))
    waiting = 0
    while request := requests.first():
        requests.done(request)
        waiting += 1
    assert waiting == lookup_queue.MAX_WAITING
