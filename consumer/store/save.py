"""The difference between records as they were loaded and as they are now, written in as few statements as possible."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from operator import attrgetter
from typing import Any, TypeVar

import neo4j
import orjson

from consumer.store import codec, cypher
from consumer.store.copies import copied_columns
from consumer.store.cypher import Link, Statement
from consumer.store.load import SEGMENT_HEADER, edge_ends
from consumer.store.node_values import (
    column_values,
    edge_values,
    idle_since,
    job_links,
    job_values,
    run_values,
    uses_of,
)
from consumer.store.paging import pages
from consumer.store.sketches import job_sketch, table_sketch
from consumer.store.working_set import WorkingSet
from lineage_core.graph.state.dedup import SEGMENTS, Segment
from lineage_core.graph.state.history import present_versions
from lineage_core.model.connection import Connection
from lineage_core.model.ids import database_key
from lineage_core.model.incoming import Edge, IncomingLineage
from lineage_core.model.job_lineage import STAND_INS, EdgeKey
from lineage_core.model.markers import Marker
from lineage_core.model.names import column_id
from lineage_core.model.records import Job, Table
from lineage_core.model.states import expected_until, is_failing

log = logging.getLogger(__name__)

Rows = list[list[Any]]
_Key = TypeVar("_Key")

FORGET_ALL = "null"
_MAX_TABLES_IN_A_NOTICE = 100
_ROWS_PER_STATEMENT = 10_000
_table_facts = attrgetter(*codec.TABLE_FACTS.attributes.values())
_job_facts = attrgetter(*codec.JOB_FACTS.attributes.values())


class ChangeSet:
    def __init__(self, records: WorkingSet) -> None:
        self._rows: defaultdict[Statement, Rows] = defaultdict(list)
        self._restructured: set[str] = set()
        self._add_versions(records)
        for row in records.literals.rows():
            self._rows[cypher.PUT_LITERALS].append(row)
        nodes = set()
        for key, old, new in records.touched_tables():
            self.add_table(old, new)
            if new is not None and new.is_node:
                nodes.add(key)
        for key, before, after in records.touched_incoming():
            self.add_incoming(key, before, after, is_node=key in nodes)
        self.add_connections(records.changed_connections())
        self.add_markers(records.changed_markers())
        self.add_seen(records.changed_segments())

    def notice(self) -> str | None:
        """What a `ReadCache` must forget, as JSON. None if only times and counts have moved."""
        connections = cypher.PUT_CONNECTION in self._rows or cypher.DELETE_CONNECTION in self._rows
        markers = cypher.DELETE_MARKER in self._rows
        if len(self._restructured) > _MAX_TABLES_IN_A_NOTICE:
            return FORGET_ALL
        if not (self._restructured or connections or markers):
            return None
        return orjson.dumps({"tables": [*self._restructured], "connections": connections, "markers": markers}).decode()

    def __bool__(self) -> bool:
        return bool(self._rows)

    def __iter__(self) -> Iterator[tuple[Statement, Rows]]:
        """Yield the statements with their rows, in the order in which they must run."""
        return iter(sorted(self._rows.items()))

    def take(self, statement: Statement) -> Rows:
        """Remove a statement's rows, for the caller to write."""
        return self._rows.pop(statement, [])

    def weight(self) -> int:
        """About how many nodes and relationships it changes."""
        return sum(sum(row[-1] for row in rows) if each.is_nested else len(rows) for each, rows in self._rows.items())

    def add_table(self, old: Table | None, new: Table | None) -> None:
        if old == new:
            return
        if new is None:
            self._rows[cypher.DELETE_TABLE_RECORD].append([old and old.key])
            self._restructured.update([old.key] if old else ())
        elif old is not None and new.is_node and _table_facts(old) == _table_facts(new):
            self._rows[cypher.TABLE_RAN].append([new.key, codec.table_runs(new), new.written_at, new.bytes])
        else:
            self._restructured.add(new.key)
            place = database_key(new.name.catalog, new.name.database)
            row = [new.key, place, codec.table_facts(new), codec.table_runs(new), new.expires_at, idle_since(new)]
            self._rows[cypher.PUT_TABLE_RECORD].append([*row, new.began and new.began.time, table_sketch(new)])
            if new.copies != (old.copies if old else {}):
                self._add_copies(old, new)
            if new.is_node:
                self._add_table_node(old if old is not None and old.is_node else None, new)

    def add_incoming(self, key: str, old: IncomingLineage, new: IncomingLineage, *, is_node: bool) -> None:
        for job_id in _changed(old.jobs, new.jobs) | _changed(old.retired_jobs, new.retired_jobs):
            if (job := new.jobs.get(job_id) or new.retired_jobs.get(job_id)) is None:
                self._rows[cypher.DELETE_JOB_RECORD].append([job_id])
                self._restructured.add(key)
            else:
                self._add_job(key, old.jobs.get(job_id) or old.retired_jobs.get(job_id), job, is_node)
        changed = _changed(old.edges, new.edges) | _changed(old.retired_edges, new.retired_edges)
        if not changed:
            return
        if seen := _only_seen_again(old, new, changed):
            self._rows[cypher.EDGES_SEEN].append([key, *seen, len(changed)])
            return
        if (time := _all_retired_at(old, new)) is not None:
            self._rows[cypher.EDGES_RETIRED].append([key, time, 2 * len(old.edges)])
            changed -= old.edges.keys()
        for edge_key in changed:
            before = old.edges.get(edge_key) or old.retired_edges.get(edge_key)
            self._add_edge(key, edge_key, before, new.edges.get(edge_key) or new.retired_edges.get(edge_key))

    def add_connections(self, changed: Mapping[str, Connection | None]) -> None:
        for key, connection in changed.items():
            if connection is None:
                self._rows[cypher.DELETE_CONNECTION].append([key])
            else:
                data = orjson.dumps(connection.to_json()).decode()
                self._rows[cypher.PUT_CONNECTION].append([key, connection.expires_at, data])

    def add_markers(self, changed: Mapping[str, Marker | None]) -> None:
        for key, marker in changed.items():
            self._rows[cypher.DELETE_MARKER].append([key])
            if marker is not None:
                data = orjson.dumps(marker.data).decode()
                row = [key, data, list(marker.tables), marker.expires_at, marker.data.get("at")]
                self._rows[cypher.CREATE_MARKER].append(row)

    def add_seen(self, segments: Iterable[Segment]) -> None:
        for segment in segments:
            data = SEGMENT_HEADER.pack(segment.number, segment.oldest, segment.newest) + segment.keys
            self._rows[cypher.PUT_SEEN].append([{f"segment_{segment.number % SEGMENTS}": data}])

    def _add_versions(self, records: WorkingSet) -> None:
        for key in records.versions.changed_tables():
            self._restructured.add(key)
            table = records.table(key)
            present = present_versions(records, table) if table else []
            for row in records.versions.rows(key, present[0].began.time if present else 0):
                self._rows[cypher.PUT_VERSION if row[1:] else cypher.DELETE_VERSION].append(row)
        for row in records.versions.job_rows():
            self._rows[cypher.PUT_VERSION].append(row)

    def _add_copies(self, old: Table | None, new: Table) -> None:
        before, after = copied_columns(old), copied_columns(new)
        for source in before.keys() - after.keys():
            self._rows[cypher.COPIED_TO.delete].append([source, new.key])
        for source, columns in after.items():
            if columns != before.get(source):
                statement = cypher.COPIED_TO.update if source in before else cypher.COPIED_TO.create
                self._rows[statement].append([source, new.key, columns])

    def _add_table_node(self, old: Table | None, new: Table) -> None:
        name = new.name
        row = [name.catalog or None, name.database or None, name.name, new.kind, new.written_at, new.dropped_at]
        self._rows[cypher.PUT_TABLE].append([new.key, *row, new.renamed_to, new.comment, new.bytes])
        if old is not None and (old.schema, old.off_schema_columns) == (new.schema, new.off_schema_columns):
            return
        before, after = column_values(old) if old else {}, column_values(new)
        for column in before.keys() - after.keys():
            self._rows[cypher.DELETE_COLUMN].append([column_id(new.key, column)])
        created = []
        for column, values in after.items():
            if before.get(column) == values:
                continue
            row = [column_id(new.key, column), column, *values]
            if column not in before and values[-1] is None:
                created.append(row)
                continue
            self._rows[cypher.PUT_COLUMN].append(row)
            was = cypher.HAS_COLUMN[column in before and before[column][-1] is not None]
            self._relink(was, cypher.HAS_COLUMN[values[-1] is not None], [new.key, row[0]])
        if new.schema is not None and (old is None or old.schema is None):
            self._rows[cypher.DELETE_OTHER_COLUMNS].append([new.key, list(new.off_schema_columns)])
        if created:
            self._rows[cypher.CREATE_COLUMNS].append([new.key, created, 2 * len(created)])

    def _add_job(self, target: str, old: Job | None, new: Job, is_node: bool) -> None:
        if new.stats.earlier_days != (old.stats.earlier_days if old else ""):
            self._rows[cypher.PUT_JOB_DAYS].append([new.id, new.stats.earlier_days or None])
        if old is not None and is_node and _only_ran(old, new):
            self._rows[cypher.JOB_RAN].append([new.id, codec.job_runs(new), *run_values(new)])
            return
        if old is None or old.retired_at != new.retired_at or not old.lineage.has_same_flow(new.lineage):
            self._restructured.add(target)
        live = [target, new.handle] if new.retired_at is None or new.recoverable else [None, None]
        record = [codec.job_facts(new), codec.job_runs(new), new.began and new.began.time]
        sketch = job_sketch(new, target) if is_node else [None, None]
        self._rows[cypher.PUT_JOB_RECORD].append([new.id, target, *live, *record, *sketch])
        if not is_node:
            return
        self._rows[cypher.PUT_JOB].append([new.id, *run_values(new), *job_values(new)])
        before, after = job_links(target, old) if old else set(), job_links(target, new)
        for link, *ends in before - after:
            self._rows[link.delete].append(ends)
        for link, *ends in after - before:
            self._rows[link.create].append(ends)
        self._add_uses(old, new)

    def _add_uses(self, old: Job | None, new: Job) -> None:
        if (uses := uses_of(old, False)) and uses == uses_of(new, True):
            self._rows[cypher.USES_RETIRED].append([new.id, 2 * len(uses)])
            return
        for is_retired, (create, delete) in enumerate(cypher.USED_BY):
            had, has = uses_of(old, bool(is_retired)), uses_of(new, bool(is_retired))
            for statement, uses in ((delete, had - has), (create, has - had)):
                if ids := [column_id(*use) for use in uses if use.column not in STAND_INS]:
                    self._rows[statement].append([new.id, ids, len(ids)])

    def _add_edge(self, target: str, key: EdgeKey, old: Edge | None, new: Edge | None) -> None:
        if key.source_column is None:
            links = cypher.TABLE_FEEDS
        else:
            links = cypher.INFLUENCES if key.target_column is None else cypher.COLUMN_FEEDS
        ends = edge_ends(target, key)
        was = links[old.retired_at is not None] if old else None
        if new is None:
            self._relink(was, None, ends)
            return
        link, row = links[new.retired_at is not None], [*ends, *edge_values(key, new)]
        if was is link:
            self._rows[link.update].append(row)
        else:
            self._relink(was, link, row)

    def _relink(self, was: Link | None, now: Link | None, row: list[Any]) -> None:
        """A relationship cannot change its type."""
        if was is not None and was is not now:
            self._rows[was.delete].append(row[:2])
        if now is not None and was is not now:
            self._rows[now.create].append(row)


def run_statement(tx: neo4j.Transaction, statement: Statement, rows: Rows) -> None:
    for chunk in pages(rows, _ROWS_PER_STATEMENT):
        counters = tx.run(statement.cypher, rows=chunk).consume().counters
        # A view's copy of a scratch table outlasts that table's record.
        has_both_ends = statement.phase == cypher.Phase.LINK and statement is not cypher.COPIED_TO.create
        if has_both_ends and counters.relationships_created < len(chunk):
            log.error("edges were left out because their nodes were deleted by hand; rebuild the graph")


def _changed(old: Mapping[_Key, object], new: Mapping[_Key, object]) -> set[_Key]:
    if old == new:
        return set()
    changed = {key for key, value in new.items() if (was := old.get(key)) is not value and was != value}
    return changed | (old.keys() - new.keys())


def _only_seen_again(old: IncomingLineage, new: IncomingLineage, changed: set[EdgeKey]) -> tuple[str, int] | None:
    """Return the job and the hour, if all that changed is `last_seen` on every edge that lists that job.

    The statement for that looks at all of the table's edges, so it pays only when a good part of them have changed.
    """
    if 4 * len(changed) < len(old.edges) or not changed <= old.edges.keys() or old.edges.keys() != new.edges.keys():
        return None
    sample = new.edges[next(iter(changed))]
    job, hour = sample.jobs[0], sample.last_seen
    for key, edge in old.edges.items():
        if new.edges[key] != (edge._replace(last_seen=hour) if job in edge.jobs else edge):
            return None
    return job, hour


def _all_retired_at(old: IncomingLineage, new: IncomingLineage) -> int | None:
    """Return the time, if every edge that was current retired then, just as it was."""
    times = set()
    for key, edge in old.edges.items():
        retired = new.retired_edges.get(key)
        if retired is None or retired._replace(retired_at=None) != edge:
            return None
        times.add(retired.retired_at)
    return times.pop() if len(times) == 1 else None


def _only_ran(old: Job, new: Job) -> bool:
    has_same_failures = old.failures == new.failures and old.last_failed_at == new.last_failed_at
    is_same = has_same_failures and _job_facts(old) == _job_facts(new) and is_failing(old) == is_failing(new)
    return is_same and expected_until(old) == expected_until(new)
