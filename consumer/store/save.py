"""The difference between records as they were loaded and as they are now, written in as few statements as possible."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping
from operator import attrgetter
from typing import Any

import neo4j
import orjson

from consumer.store import codec, cypher
from consumer.store.cypher import Link, Statement
from consumer.store.load import SEGMENT_HEADER
from consumer.store.working_set import WorkingSet
from lineage_core.graph.state.dedup import SEGMENTS, Segment
from lineage_core.model.connection import Connection
from lineage_core.model.ids import database_key
from lineage_core.model.incoming import Edge, IncomingLineage
from lineage_core.model.job_lineage import EdgeKey
from lineage_core.model.markers import Marker
from lineage_core.model.names import column_id
from lineage_core.model.records import Job, Table

log = logging.getLogger(__name__)

FORGET_ALL = "null"
_MAX_TABLES_IN_A_NOTICE = 100
_ROWS_PER_STATEMENT = 10_000
_table_facts = attrgetter(*codec.TABLE_FACTS.values())
_job_facts = attrgetter(*codec.JOB_FACTS.values())


class ChangeSet:
    def __init__(self, records: WorkingSet) -> None:
        self._rows: defaultdict[Statement, list[list[Any]]] = defaultdict(list)
        self._restructured: set[str] = set()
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

    def write(self, tx: neo4j.Transaction) -> None:
        for statement, rows in sorted(self._rows.items()):
            for start in range(0, len(rows), _ROWS_PER_STATEMENT):
                chunk = rows[start : start + _ROWS_PER_STATEMENT]
                counters = tx.run(statement.cypher, rows=chunk).consume().counters
                if statement.phase == cypher.Phase.LINK and counters.relationships_created < len(chunk):
                    log.error("edges were left out because their nodes were deleted by hand; rebuild the graph")

    def add_table(self, old: Table | None, new: Table | None) -> None:
        if old == new:
            return
        if new is None:
            self._rows[cypher.DELETE_TABLE_RECORD].append([old and old.key])
            self._restructured.update([old.key] if old else ())
        elif old is not None and new.is_node and _table_facts(old) == _table_facts(new):
            self._rows[cypher.TABLE_RAN].append([new.key, codec.table_runs(new), new.written_at])
        else:
            self._restructured.add(new.key)
            place = database_key(new.name.catalog, new.name.database)
            row = [new.key, place, codec.table_facts(new), codec.table_runs(new), new.expires_at, _idle_since(new)]
            self._rows[cypher.PUT_TABLE_RECORD].append(row)
            if new.is_node:
                self._add_table_node(old if old is not None and old.is_node else None, new)

    def add_incoming(self, key: str, old: IncomingLineage, new: IncomingLineage, *, is_node: bool) -> None:
        if old.jobs != new.jobs:
            for job_id in old.jobs.keys() - new.jobs.keys():
                self._rows[cypher.DELETE_JOB_RECORD].append([job_id])
                self._restructured.add(key)
            for job in new.jobs.values():
                self._add_job(key, old.jobs.get(job.id), job, is_node)
        if old.edges == new.edges:
            return
        if seen := _only_seen_again(old, new):
            self._rows[cypher.EDGES_SEEN].append([key, *seen])
        else:
            for edge_key in old.edges.keys() - new.edges.keys():
                self._add_edge(key, edge_key, old.edges[edge_key], None)
            for edge_key, edge in new.edges.items():
                self._add_edge(key, edge_key, old.edges.get(edge_key), edge)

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

    def _add_table_node(self, old: Table | None, new: Table) -> None:
        name = new.name
        row = [name.catalog or None, name.database or None, name.name, new.kind, new.written_at, new.dropped_at]
        self._rows[cypher.PUT_TABLE].append([new.key, *row, new.renamed_to])
        if old is not None and (old.schema, old.off_schema_columns) == (new.schema, new.off_schema_columns):
            return
        before, after = _columns(old) if old else {}, _columns(new)
        for column in before.keys() - after.keys():
            self._rows[cypher.DELETE_COLUMN].append([column_id(new.key, column)])
        created = []
        for column, values in after.items():
            if before.get(column) == values:
                continue
            row = [column_id(new.key, column), column, *values]
            if column not in before and values[2] is None:
                created.append(row)
                continue
            self._rows[cypher.PUT_COLUMN].append(row)
            was = cypher.HAS_COLUMN[before[column][2] is not None] if column in before else None
            self._relink(was, cypher.HAS_COLUMN[values[2] is not None], [new.key, row[0]])
        if created:
            self._rows[cypher.CREATE_COLUMNS].append([new.key, created])

    def _add_job(self, target: str, old: Job | None, new: Job, is_node: bool) -> None:
        if old == new:
            return
        if old is not None and is_node and _job_facts(old) == _job_facts(new):
            self._rows[cypher.JOB_RAN].append([new.id, codec.job_runs(new), new.last_seen, new.user, new.query_id])
            return
        self._restructured.add(target)
        handle = new.handle if new.retired_at is None or new.recoverable else None
        self._rows[cypher.PUT_JOB_RECORD].append([new.id, target, handle, codec.job_facts(new), codec.job_runs(new)])
        if not is_node:
            return
        details = [f"{code}: {message}" for code, message in new.lineage.problems]
        is_incomplete = (new.retired_at is None and bool(details)) or None
        row = [new.id, new.kind, new.name, new.sql, new.user, new.query_id, new.first_seen, new.last_seen]
        self._rows[cypher.PUT_JOB].append([*row, new.retired_at, new.problem_codes, details, is_incomplete])
        before, after = _job_links(target, old) if old else set(), _job_links(target, new)
        for link, *ends in before - after:
            self._rows[link.delete].append(ends)
        for link, *ends in after - before:
            self._rows[link.create].append(ends)

    def _add_edge(self, target: str, key: EdgeKey, old: Edge | None, new: Edge | None) -> None:
        if old == new:
            return
        if key.source_column is None:
            links, ends = cypher.TABLE_FEEDS, [key.source, target]
        elif key.target_column is None:
            links, ends = cypher.INFLUENCES, [column_id(key.source, key.source_column), target]
        else:
            links = cypher.COLUMN_FEEDS
            ends = [column_id(key.source, key.source_column), column_id(target, key.target_column)]
        was = links[old.retired_at is not None] if old else None
        if new is None:
            self._relink(was, None, ends)
            return
        link, row = links[new.retired_at is not None], [*ends, *_edge_values(key, new)]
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


def _only_seen_again(old: IncomingLineage, new: IncomingLineage) -> tuple[str, int] | None:
    """The job and the hour, if all that changed is `last_seen` on every edge that lists that job."""
    if old.edges.keys() != new.edges.keys():
        return None
    changed = next(edge for key, edge in new.edges.items() if edge != old.edges[key])
    job, hour = changed.jobs[0], changed.last_seen
    for key, edge in old.edges.items():
        is_moved = edge.retired_at is None and job in edge.jobs
        if new.edges[key] != (Edge(edge.properties, edge.jobs, edge.first_seen, hour) if is_moved else edge):
            return None
    return job, hour


def _columns(table: Table) -> dict[str, tuple[int | None, str | None, int | None]]:
    """Position, type and dropped_at."""
    loose = {name: (None, column.type, column.dropped_at) for name, column in table.off_schema_columns.items()}
    return loose | {column.name: (place, column.type, None) for place, column in enumerate(table.schema or (), 1)}


def _job_links(target: str, job: Job) -> set[tuple[Link, str, str]]:
    is_retired = job.retired_at is not None
    reads = {(cypher.READ_BY[is_retired], source, job.id) for source in job.lineage.reads}
    return reads | {(cypher.WRITES[is_retired], job.id, target)}


def _edge_values(key: EdgeKey, edge: Edge) -> list[Any]:
    properties = edge.properties
    common = [list(edge.jobs), edge.first_seen, edge.last_seen, edge.retired_at]
    if key.source_column is None:
        return [*common, properties.direct, sorted(properties.via)]
    if key.target_column is None:
        return [*common, sorted(properties.kinds)]
    return [
        *common,
        codec.KIND_NAMES[properties.kind],
        properties.expression,
        properties.guessed,
        sorted(properties.via),
    ]


def _idle_since(table: Table) -> int | None:
    """For `prune`, which removes the scratch tables that nobody dropped."""
    return None if table.is_node or table.name.is_dictionary else max(table.defined, table.written_at or 0)
