"""Making the graph again from files and the topic, in order of time. The input is checked before anything changes."""

import heapq
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from math import inf
from typing import NamedTuple
from uuid import uuid4

import neo4j

from consumer.files.inputs import Files
from consumer.files.logs import Advance, Fault
from consumer.pipeline.ingest import Ingestion
from consumer.pipeline.topic_log import TopicLog
from consumer.settings import Settings
from consumer.store import offsets, rebuild, recorded
from consumer.store.journal import JournalRefused
from consumer.store.offsets import Checkpoint
from consumer.store.rebuild import Needs
from consumer.store.writer import GraphWriter
from consumer.text import short_time
from lineage_core.analysis import Analysis
from lineage_core.model.events import Event, Status
from lineage_core.model.options import DAY
from lineage_core.report.rows import iso_time

_TOLERANCE = 2_000  # an audit table's export has whole seconds, and so other times than the log


class Sources(NamedTuple):
    files: Files
    database: str
    variables: Mapping[str, str]
    topic: TopicLog | None


class Plan(NamedTuple):
    objections: list[str]
    """What the rebuild would lose."""
    needs: Needs
    """The part of the graph's needs that the sources meet."""
    files_end: int
    """The time of the files' last statement."""


def plan(session: neo4j.Session, settings: Settings, sources: Sources, needed: Needs, advance: Advance) -> Plan:
    """Read the files through and compare them with the graph, changing nothing."""
    objections = list(_script_faults(settings, sources, advance))
    spans, unreadable = _spans(sources.files.logs(advance))
    objections += unreadable
    periods: list[tuple[int, float]] = [*spans]
    if sources.topic is not None and (since := sources.topic.whole_since()) is not None:
        periods.append((since, inf))
    covered = [at for at in needed.times if any(a - _TOLERANCE <= at <= b + _TOLERANCE for a, b in periods)]
    if missing := sorted(set(needed.times).difference(covered)):
        holders = "neither the files nor the topic reach" if sources.topic else "the files do not reach"
        first, last = (short_time(iso_time(at)) for at in (missing[0], missing[-1]))
        objections.append(
            f"The graph holds statements from {first} to {last} that {holders}. Add the logs of that time."
        )
    has_schemas = bool(sources.files.scripts_time or settings.starrocks_host)
    if needed.scripts and not has_schemas:
        objections.append(
            "The graph holds tables or jobs that came from scripts or from StarRocks' catalog. "
            "Add those scripts, or set LINEAGE_STARROCKS_HOST."
        )
    if len(clusters := recorded.catalog_names(session)) > 1:
        objections.append(
            f"The graph holds the clusters {', '.join(clusters)}, and would lose the lineage of all others."
        )
    end = max((last for _, last in spans), default=0)
    return Plan(objections, Needs(covered, needed.scripts and has_schemas, sources.topic is not None), end)


def clear(driver: neo4j.Driver, settings: Settings, needs: Needs) -> str:
    """Empty the graph of lineage, and return the token with which a writer may fill it again."""
    # It takes the place of an earlier one that was stopped, and is the way out of a change that Neo4j refuses.
    with suppress(rebuild.RebuildUnderWay, JournalRefused):
        GraphWriter(driver, settings, applies_sql=False).prepare()
    with driver.session(database=settings.neo4j_database) as session:
        if recorded.read(session).misses_readers(settings):
            rebuild.forget_watching(session)
        token = rebuild.begin(session, needs)
        rebuild.clear(session, token)
    return token


def refill(writer: GraphWriter, ingestion: Ingestion, sources: Sources, until: int, advance: Advance) -> None:
    """Apply the files to a cleared graph, with the topic's records up to `until`, and hand the rest over to `run`."""
    topic = sources.topic
    ingestion.take_scripts(sources.files.scripts(sources.database, sources.variables, advance))
    partitions = [topic.events(number, until) for number in topic.offsets] if topic and until else []
    logs = heapq.merge(sources.files.logs(advance), *partitions, key=lambda item: getattr(item, "time", 0))
    ingestion.take_logs(logs)
    with writer.transaction() as transaction:
        if topic is not None and partitions:
            places = {number: Checkpoint(offset, (0, 0), {}, uuid4().hex) for number, offset in topic.offsets.items()}
            transaction.defer(*offsets.update(topic.topic, places))
        rebuild.finish(transaction.tx, awaits_run=topic is not None)


def _script_faults(settings: Settings, sources: Sources, advance: Advance) -> Iterator[str]:
    """Name each script of which nothing can be read. One bad statement among good ones is only reported."""
    analysis = Analysis(settings.options())
    faults: dict[str, Fault] = {}
    readable: set[str] = set()
    for item in sources.files.scripts(sources.database, sources.variables, advance):
        name = _file_of(item.place)
        if isinstance(item, Fault):
            faults.setdefault(name, item)
        elif name not in readable:
            (outcome,) = analysis.apply([item])
            if outcome.kinds:
                readable.add(name)
            elif outcome.status is Status.UNREADABLE:
                faults.setdefault(name, Fault(outcome.unreadable[0], name))
    return (_cannot_read(fault) for name, fault in faults.items() if name not in readable)


def _spans(items: Iterable[Event | Fault]) -> tuple[list[tuple[int, int]], list[str]]:
    """Find the periods that the logs cover, and the logs that are damaged or hold nothing readable.

    A log covers the time from its first statement to its last, except for the days on which it has none.
    """
    spans: dict[str, tuple[int, int]] = {}
    days: set[tuple[str, int]] = set()
    faults: dict[str, Fault] = {}
    damaged = []
    for item in items:
        name = _file_of(item.place)
        if isinstance(item, Event):
            first, last = spans.get(name, (item.time, item.time))
            spans[name] = min(first, item.time), max(last, item.time)
            days.add((name, item.time - item.time % DAY))
        elif name == item.place:
            damaged.append(item)
        else:
            faults.setdefault(name, item)
    unreadable = (*damaged, *(faults[name] for name in faults if name not in spans))
    periods = [(max(day, spans[name][0]), min(day + DAY, spans[name][1])) for name, day in days]
    return periods, [_cannot_read(fault) for fault in unreadable]


def _file_of(place: str) -> str:
    name, _, line = place.rpartition(":")
    return name if line.isdecimal() else place


def _cannot_read(fault: Fault) -> str:
    return f"Cannot read {fault.place}: {fault.problem.message}."
