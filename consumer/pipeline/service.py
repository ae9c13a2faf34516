"""`run`'s one loop: watch the servers, stand by or lead, and wait out whatever is away."""

import gc
import logging
from collections.abc import Callable
from contextlib import ExitStack, closing

import neo4j

from consumer.catalog.watcher import CatalogWatcher
from consumer.errors import UserError
from consumer.kafka.cluster import Cluster, Topic
from consumer.kafka.dead_letters import DeadLetters
from consumer.kafka.errors import KafkaUnavailable, NoSuchTopic
from consumer.kafka.group import GroupMember
from consumer.pipeline.annotating import Annotating
from consumer.pipeline.committer import Committer, OffsetsMoved
from consumer.pipeline.counting.process import CountingProcess
from consumer.pipeline.failures import Neo4jUnavailable, outages
from consumer.pipeline.leader import LeaderSession, TopicReplaced
from consumer.pipeline.merge import EndOffsets
from consumer.query.sizes import sizes, troubled_jobs, written_times
from consumer.runtime import metrics
from consumer.runtime.clock import Clock
from consumer.runtime.deadline import Deadline
from consumer.runtime.endpoint import serving
from consumer.runtime.health import Health
from consumer.runtime.shutdown import stop_requests
from consumer.settings import Settings
from consumer.store import annotations, offsets, progress
from consumer.store import schema as stored_format
from consumer.store.connection import connect, explained
from consumer.store.working_set import LOADING_MODULES
from consumer.store.writer import GraphWriter

log = logging.getLogger(__name__)

_END_OFFSETS_SECONDS = 0.5
_CHECK_SECONDS = 2
_RETRY_SECONDS = 1
_NAP_SECONDS = 0.05
_CHECK_IN_SECONDS = 10


def run(settings: Settings, clock: Clock, *, until_caught_up: bool) -> None:
    """Returns on SIGTERM or Ctrl-C, or when caught up if asked to. Must be called in the main thread."""
    gc.freeze()
    health = Health("kafka", "neo4j", clock=clock.monotonic)
    deadline = Deadline(settings.analysis_seconds, LOADING_MODULES)
    with ExitStack() as stack:
        stopping = stack.enter_context(stop_requests())
        stack.enter_context(deadline.ticking())
        driver = stack.enter_context(connect(settings))
        url = stack.enter_context(serving(settings, metrics.RUN, health))
        writer = GraphWriter(driver, settings, deadline)
        service = stack.enter_context(closing(_Service(settings, driver, writer, health, clock, until_caught_up)))
        service.turn()  # a wrong password should be all there is to read
        log.info("Serving %s/metrics, /healthz and /readyz", url)
        counting = None
        if settings.track_queries:
            counting = stack.enter_context(closing(CountingProcess(settings, health, clock, until_caught_up)))
        while not stopping() and not (service.is_caught_up() and (counting is None or counting.is_caught_up)):
            service.turn()
            if counting is not None:
                counting.poll()
        service.check_in()
        if not stopping():
            with explained(settings):
                annotations.refresh(driver, settings.neo4j_database)
    log.info("Stopped" if stopping() else "Caught up")


class _Service:
    def __init__(
        self,
        settings: Settings,
        driver: neo4j.Driver,
        writer: GraphWriter,
        health: Health,
        clock: Clock,
        until_caught_up: bool,
    ) -> None:
        self._clock = clock
        self._settings = settings
        self._driver = driver
        self._writer = writer
        self._health = health
        self._until_caught_up = until_caught_up
        self._catalog = CatalogWatcher(settings)
        self._cluster = Cluster(settings)
        self._letters = DeadLetters(settings, self._cluster)
        self._member: GroupMember | None = None
        self._leader: LeaderSession | None = None
        self._annotating: Annotating | None = None
        self._topic: Topic | None = None
        self._end_offsets: EndOffsets | None = None
        self._goal: dict[int, int] | None = None
        """For `--until-caught-up`: the ends, when first seen, of the partitions that held anything."""
        self._stored: dict[int, int] = {}
        self._due = dict.fromkeys(("kafka", "neo4j", "reading", "writing", "check-in"), 0.0)
        self._has_stood_by = False
        self._neo4j_has_answered = False

    def turn(self) -> None:
        self._health.beat()
        self._when_due("kafka", _END_OFFSETS_SECONDS, self._watch_kafka)
        self._when_due("neo4j", _CHECK_SECONDS, self._watch_neo4j)
        if self._member is not None:
            self._member.poll()
        if self._is_elected() and self._end_offsets is not None:
            metrics.LEADER.set(1)
            self._when_due("writing", 0, self._write)
            if self._leader is not None:
                self._when_due("check-in", _CHECK_IN_SECONDS, self._check_in)
        else:
            self._stand_by()
        if self._leader is None or not self._when_due("reading", 0, self._read):
            self._clock.sleep(_NAP_SECONDS)

    def is_caught_up(self) -> bool:
        """A standby is caught up when the leader is."""
        if not self._until_caught_up or self._goal is None:
            return False
        if self._leader is None:
            return _reaches(self._stored, self._goal) and self._is_passed_over()
        # An offset past the end is left from before Kafka lost records, and is about to be moved back.
        ends = self._end_offsets.ends if self._end_offsets else []
        pairs = zip(self._leader.offsets, ends, strict=False)
        reached = {number: offset for number, (offset, end) in enumerate(pairs) if offset <= end}
        return _reaches(reached, self._goal) and not self._leader.awaits_catalog

    def check_in(self) -> None:
        """Check in for the last time, unless a server is away."""
        if self._leader is not None and self._health.why_unready() is None:
            self._due["check-in"] = 0
            self._when_due("check-in", 0, self._check_in)

    def close(self) -> None:
        self._stop_leading()
        if self._member is not None:
            self._member.close()

    def _is_elected(self) -> bool:
        """Whichever replica the group gives partition 0 leads."""
        return self._member is not None and 0 in self._member.partitions

    def _is_passed_over(self) -> bool:
        return self._member is not None and self._member.has_joined and not self._is_elected()

    def _when_due(self, name: str, period: float, action: Callable[[], None]) -> bool:
        """Whether it was done. An outage puts it off for a second."""
        if self._clock.monotonic() < self._due[name]:
            return False
        try:
            with outages(self._settings, has_answered=self._neo4j_has_answered):
                action()
        except (KafkaUnavailable, Neo4jUnavailable) as error:
            metrics.RETRIES.labels("kafka" if isinstance(error, KafkaUnavailable) else "neo4j").inc()
            self._health.down(name, str(error))
            self._due[name] = self._clock.monotonic() + _RETRY_SECONDS
            return False
        except OffsetsMoved:
            log.warning("Something else moved the offsets in Neo4j; going on from there")
            self._stop_leading()
        except TopicReplaced:
            self._stop_leading()
            self._end_offsets, self._due["kafka"] = None, 0
        else:
            self._health.up(name)
            self._due[name] = self._clock.monotonic() + period
        return True

    def _watch_kafka(self) -> None:
        asked = self._clock.monotonic()
        try:
            topic = self._cluster.describe(self._settings.kafka_topic)
        except NoSuchTopic as error:
            if self._until_caught_up and self._topic is None:
                raise UserError(str(error)) from None
            raise
        ends = self._cluster.ends(topic)
        if topic != self._topic:
            starts = self._cluster.starts(topic)
            if self._topic is not None:
                change = "has more partitions" if topic.id == self._topic.id else "was made anew; reading it all"
                log.warning("The topic %s %s", topic.name, change)
            self._stop_leading()
            self._topic, self._stored = topic, {}
            self._goal = {number: end for number, end in enumerate(ends) if end > starts[number]}
        self._end_offsets = EndOffsets(ends, asked, self._clock.monotonic())
        self._member = self._member or GroupMember(self._settings, topic.name, self._settings.kafka_group)
        self._show_lag()

    def _watch_neo4j(self) -> None:
        with self._driver.session(database=self._settings.neo4j_database) as session:
            stored_format.refuse_newer(stored_format.stored_version(session))
            self._neo4j_has_answered = True
            _show_sizes(session, self._settings)
            if self._leader is None and self._topic is not None:
                self._stored = {number: p.offset for number, p in offsets.read(session, self._topic).items()}
        if self._leader is not None:
            self._leader.check()
            self._publish()

    def _check_in(self) -> None:
        if self._leader is not None and self._end_offsets is not None:
            with self._driver.session(database=self._settings.neo4j_database) as session:
                stored_format.refuse_newer(stored_format.stored_version(session))
                progress.write(session, self._leader.progress(self._end_offsets))

    def _read(self) -> None:
        if self._leader is not None and self._end_offsets is not None:
            self._leader.read(self._end_offsets, can_write=self._clock.monotonic() >= self._due["writing"])

    def _write(self) -> None:
        if self._leader is None:
            self._start_leading()
        elif self._leader.write():
            self._publish()

    def _start_leading(self) -> None:
        settings, topic = self._settings, self._topic
        assert topic is not None
        self._writer.prepare(topic=f"{topic.cluster}/{topic.name}", on_progress=self._keep_alive)
        committer = Committer(settings, self._driver, self._writer, self._letters, topic, self._clock)
        wait = 0 if self._until_caught_up else settings.merge_wait_seconds
        self._leader = LeaderSession(settings, self._cluster, topic, committer, self._catalog, wait, self._clock)
        self._catalog.start()
        if not self._until_caught_up:
            self._annotating = Annotating(self._driver, settings.neo4j_database)
            self._annotating.start()
        self._has_stood_by = False
        log.info("Leading: reading %s from offsets %s", topic.name, self._leader.offsets)
        self._show_lag()
        try:
            self._letters.create_topic()
        except KafkaUnavailable as error:
            log.warning("The first dead letter will hold up the stream: %s", error)

    def _keep_alive(self) -> None:
        """Show signs of life during an upgrade of the graph, which can take minutes."""
        self._health.beat()
        if self._member is not None:
            self._member.poll()

    def _stop_leading(self) -> None:
        if self._leader is not None:
            self._catalog.stop()
            if self._annotating is not None:
                self._annotating.stop()
            self._leader.close()
            self._leader = None
            metrics.LAG.clear()

    def _stand_by(self) -> None:
        self._stop_leading()
        metrics.LEADER.set(0)
        self._health.forget("reading", "writing", "check-in")
        if self._is_passed_over() and not self._has_stood_by:
            self._has_stood_by = True
            log.info("Standing by in the group %s", self._settings.kafka_group)

    def _publish(self) -> None:
        if self._leader is not None and self._member is not None:
            self._member.publish(dict(enumerate(self._leader.offsets)))
            self._show_lag()

    def _show_lag(self) -> None:
        if self._leader is not None and self._end_offsets is not None:
            for number, (offset, end) in enumerate(zip(self._leader.offsets, self._end_offsets.ends, strict=True)):
                metrics.LAG.labels(number).set(max(0, end - offset))


def _show_sizes(session: neo4j.Session, settings: Settings) -> None:
    found = sizes(session)
    for label, count in found.nodes.items():
        metrics.GRAPH_NODES.labels(label).set(count)
    for kind, count in found.edges.items():
        metrics.GRAPH_EDGES.labels(kind).set(count)
    broken, failing = troubled_jobs(session)
    metrics.BROKEN_JOBS.set(broken)
    metrics.FAILING_JOBS.set(failing)
    catalog = settings.default_catalog_name
    ids = [f"{catalog}.{name}" if name.count(".") == 1 else name for name in settings.metrics_tables]
    for table_id, seconds in written_times(session, ids).items():
        metrics.TABLE_WRITTEN.labels(table_id).set(seconds)


def _reaches(offsets: dict[int, int], goal: dict[int, int]) -> bool:
    return all(offsets.get(number, 0) >= end for number, end in goal.items())
