"""What a late definition does to the newer versions and jobs that were worked out without it.

The columns that an ALTER, RENAME, SWAP or LIKE left are worked out again, and those that a `*` copied are doubted.
A job that may have meant something else is handed over for repair if it can be, and otherwise gets a note.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from lineage_core.graph.jobs.builder import InputsCatalog
from lineage_core.graph.jobs.corrections import (
    Correction,
    Versions,
    column_names,
    exists,
    has_star,
    meaning_at,
)
from lineage_core.graph.jobs.edges import EdgeAggregator
from lineage_core.graph.jobs.late_changes import arrival, has_moved, named_target, views_above
from lineage_core.graph.jobs.late_notes import EARLIER_RUNS, LateNotes
from lineage_core.graph.jobs.schema_changes import SchemaPropagator
from lineage_core.graph.jobs.series import copies_like
from lineage_core.graph.state.history import present_versions, table_versions
from lineage_core.graph.state.store import Store
from lineage_core.model.effects import AlterColumns
from lineage_core.model.lineage import Schema
from lineage_core.model.records import CREATING, EventTime, Table
from lineage_core.model.versions import DROPPED, Stamp, TableVersion, version_at
from lineage_core.resolution.resolver import Resolver


class _Copy(NamedTuple):
    """A table that took its columns from another."""

    time: int
    key: str
    schema: Schema | None = None
    """The columns that it got, as far as they can be told."""
    guessed: bool = True
    is_exact: bool = False
    """A RENAME, SWAP or LIKE gave it known columns, so it needs no note."""


class LaterVersions:
    """Takes a late effect through the newer versions. Call `before` ahead of it, and `settle` afterwards."""

    def __init__(
        self,
        store: Store,
        resolver: Resolver,
        aggregator: EdgeAggregator,
        propagator: SchemaPropagator,
        notes: LateNotes,
    ) -> None:
        self._store = store
        self._resolver = resolver
        self._aggregator = aggregator
        self._propagator = propagator
        self._notes = notes

    def before(self, keys: Iterable[str]) -> Mapping[str, Versions]:
        return {key: self._versions(key) for key in keys}

    def settle(self, believed: Mapping[str, Versions], at: EventTime) -> None:
        copies: dict[tuple[int, str], _Copy] = {}
        for key, old in believed.items():
            is_newer_dump = not at.logged and meaning_at(old, 0) is not None  # it may show what the log has done
            if (table := self._store.table(key)) and table.is_node and not is_newer_dump:
                self._notes.unreviewed.add(key)
                found = [*self._misjudged_create(table, old, at.rank), *self._carry_forward(table, old, at.rank, at)]
                copies.update(((copy.time, copy.key), copy) for copy in found)
        while copies:  # oldest first, and each leads only to newer ones
            copy = copies.pop(min(copies))
            old = self._versions(copy.key)
            if (table := self._store.table(copy.key)) and old:
                self._redefine(table, copy, at)
                found = self._carry_forward(table, old, copy.time, at, is_unknown=not copy.is_exact)
                copies.update(((one.time, one.key), one) for one in found if one.time > copy.time)

    def _versions(self, key: str) -> Versions:
        table = self._store.table(key)
        if table is not None and table.tombstone and table.dropped_at is not None:
            return [TableVersion(Stamp(table.dropped_at), DROPPED)]
        return table_versions(self._store, key)

    def _misjudged_create(self, table: Table, old: Versions, time: int) -> Iterator[_Copy]:
        """Yield the table if a newer IF NOT EXISTS may have found its name free, or taken, against what was thought."""
        if table.if_not_exists_rank <= time or table.guess_rank > time or table.overruled or not time:
            return
        new = self._versions(table.key)
        had, has = version_at(old, time), version_at(new, time)
        following = next((one for one in new if one.began.time > time), None)
        is_made_again = had is not None and has is not None and had.schema is not None and has.schema is None
        if (exists(had) != exists(has) or is_made_again) and (following is None or exists(following)):
            yield _Copy(following.began.time if following else time, table.key)

    def _redefine(self, table: Table, copy: _Copy, at: EventTime) -> None:
        versions = table_versions(self._store, table.key)
        place = max(0, _count_until(versions, copy.time) - 1)
        if at.logged or versions[place].schema is None:
            versions[place] = versions[place]._replace(schema=copy.schema, guessed=copy.guessed, definition=None)
            self._put(table, versions, at)
            if not copy.is_exact:
                self._notes.add(table)

    def _carry_forward(
        self, table: Table, old: Versions, time: int, at: EventTime, *, is_unknown: bool = False
    ) -> list[_Copy]:
        """Take a change to the table's version of that time through its later ALTERs. Returns the copies made since."""
        new = table_versions(self._store, table.key)
        if not is_unknown and meaning_at(old, time) == meaning_at(new, time):
            return []
        for place in range(max(1, _count_until(new, time)), len(new)):
            before, version = new[place - 1 : place + 1]
            is_repeat = exists(version) and not version.began.verb
            if is_repeat and (before.began.verb, before.began.time) == ("alter", time):
                self._notes.add(table)  # what seemed to repeat the definition may have been an ALTER too
            if version.began.verb != "alter":
                break
            if at.logged or version.schema is None:
                schema = self._altered(table, before.schema, version)
                new[place] = version._replace(schema=schema, guessed=before.guessed)
        self._put(table, new, at)
        change = Correction(table, old, new, time)
        read_as = [view.key for view in views_above(self._store, table)]
        users = self._tables({table.key, *table.heirs}.union(*map(self._store.downstream, read_as)))
        for user in users:
            self._doubt_jobs(user, change)
        likes = copies_like(self._store, table.key)
        others = set(likes).union(self._store.former_downstream(table.key) if at.logged else ())
        users += self._tables(others.difference(user.key for user in users))
        self._store.prefetch_versions([user.key for user in users], of_jobs=True)
        copies = [copy for user in users for copy in self._copies(user, change)]
        # A LIKE that seemed to repeat the one before has left no version.
        unseen = {key for key, made in likes.items() if made > time and change.was_wrong(time)}
        for copy in self._tables(unseen.difference(one.key for one in copies)):
            self._notes.add(copy, EARLIER_RUNS, [table.key])
        return copies

    def _tables(self, keys: set[str]) -> list[Table]:
        self._store.prefetch(keys, keys)
        return list(filter(None, map(self._store.table, sorted(keys))))

    def _altered(self, table: Table, schema: Schema | None, version: TableVersion) -> Schema | None:
        """Return what the version's ALTER makes of these columns, or None if it does not fit them."""
        stored = version.began.statement
        if stored is None or schema is None:
            return schema
        catalog = InputsCatalog(self._store, {table.key: schema})
        match self._resolver.stored_effect(stored.sql, stored.session, stored.place, catalog):
            case AlterColumns(schema=tuple(columns), problems=()):
                comments = {one.name: one.comment for one in version.schema or ()}  # the stored SQL has none
                return tuple(one._replace(comment=one.comment or comments.get(one.name)) for one in columns)
        return None

    def _put(self, table: Table, versions: Versions, at: EventTime) -> None:
        if versions == table_versions(self._store, table.key):
            return
        past = len(versions) - len(present_versions(self._store, table))
        self._store.put_past_versions(table.key, versions[:past])
        for present in filter(exists, versions[past : past + 1]):
            table.guessed = present.guessed
            if table.kind != "view" and present.schema != table.schema:
                table.altered_unseen = present.schema is None
                self._propagator.set_schema(table, present.schema, EventTime(present.began.time), whole=True)
        self._propagator.revise_past(table, at, is_new=False)

    def _doubt_jobs(self, user: Table, change: Correction) -> None:
        """Note the jobs that were misread, and the older ones that met columns which were wrongly thought to be."""
        key, last_wrong = change.table.key, change.last_misleading()
        for job in sorted(self._store.incoming(user.key).jobs.values()):
            lineage = job.lineage
            if user is not change.table and key not in (*lineage.reads, *lineage.passed_tables, named_target(job)):
                continue
            is_misread = change.misleads(job)
            if is_misread and (inputs := change.inputs_to_repair(job, user)):
                self._aggregator.record(user, [job._replace(lineage=replace(lineage, inputs=inputs))], change.time)
                self._propagator.announce(change.table)
                continue
            if is_misread or job.rank < last_wrong:
                self._notes.add(user, job.signature, [key], heirs=False)
            if is_misread and lineage.inputs:
                self._aggregator.record(user, [job._replace(lineage=replace(lineage, inputs=None))], change.time)

    def _copies(self, user: Table, change: Correction) -> Iterator[_Copy]:
        """Yield the user for each time that it took its columns from a version that has turned out to be wrong."""
        key = change.table.key
        for job in sorted(self._store.all_jobs(user.key)):
            is_current = job.retired_at is None
            takes_columns = (job.kind == "view" and is_current) or (job.kind in CREATING and has_star(job))
            sources = job.lineage.passed_tables if is_current else job.lineage.reads
            if takes_columns and key in sources and change.misleads(job):
                yield _Copy(arrival(job) if has_moved(job, user) else job.rank, user.key, change.copied_by(job))
            elif takes_columns and key in sources and job.retired_at and job.rank > change.time:
                self._doubt_views_on(user, job.rank, job.retired_at)
        for one in table_versions(self._store, user.key):
            if one.began.made_from == (key,) and one.began.time > change.time:
                origin = version_at(change.new, one.began.time - 1)
                if origin is not None and exists(origin) and column_names(origin) != column_names(one):
                    is_known = origin.schema is not None
                    yield _Copy(one.began.time, user.key, origin.schema, origin.guessed or not is_known, is_known)

    def _doubt_views_on(self, copy: Table, start: int, end: int) -> None:
        """Note the views made in a time when the copy's columns were unknown, which took those that it got later."""
        for view in self._tables(self._store.downstream(copy.key)):
            if view.kind == "view" and view.guessed and start < view.defined_rank < end:
                self._notes.add(view, reads=[copy.key])


def _count_until(versions: Versions, time: int) -> int:
    return sum(one.began.time <= time for one in versions)
