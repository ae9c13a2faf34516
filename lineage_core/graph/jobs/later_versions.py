"""What a late definition does to the newer versions and jobs that were worked out without it.

The columns that an ALTER, RENAME, SWAP or LIKE left are worked out again, and those that a `*` copied are forgotten.
A job that has kept its inputs is repaired elsewhere. Any other that may have meant something else gets a note.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from lineage_core.graph.jobs.builder import InputsCatalog
from lineage_core.graph.jobs.edges import EdgeAggregator
from lineage_core.graph.jobs.late_changes import arrival, named_target, views_above
from lineage_core.graph.jobs.late_notes import EARLIER_RUNS, LateNotes
from lineage_core.graph.jobs.schema_changes import SchemaPropagator
from lineage_core.graph.jobs.series import copies_like
from lineage_core.graph.state.history import present_versions, table_versions
from lineage_core.graph.state.store import Store
from lineage_core.model.effects import AlterColumns
from lineage_core.model.job_lineage import ResolutionInputs
from lineage_core.model.lineage import ColumnSpec, Schema
from lineage_core.model.records import CREATING, EventTime, Job, Table
from lineage_core.model.versions import DROPPED, Stamp, TableVersion
from lineage_core.resolution.resolver import Resolver
from lineage_core.syntax.mentions import has_unnamed_columns

Versions = Sequence[TableVersion]


class _Copy(NamedTuple):
    """A table that took its columns from another."""

    time: int
    key: str
    schema: Schema | None = None
    """The columns that it got, as far as they can be told."""
    guessed: bool = True
    is_exact: bool = False


class _Change(NamedTuple):
    """A table's versions before and after something was learnt about them, from `time` on."""

    table: Table
    old: Versions
    new: Versions
    time: int

    def was_wrong(self, rank: int) -> bool:
        return rank >= self.time and _meaning(self.old, rank) not in (None, _meaning(self.new, rank))

    def misleads(self, job: Job) -> bool:
        """Return whether a newer job may mean something else with the new versions, and cannot be resolved again."""
        if job.rank <= self.time or _is_repairable(job, self.table.key):
            return False
        if not (self.was_wrong(job.rank) or self.was_wrong(max(self.time, job.first_seen))):
            return False
        key, version = self.table.key, _at(self.new, job.rank)
        follows = version is not None and (version.kind == "table" or version.kind == job.kind == "view")
        if not follows or _has_star(job) or named_target(job) == key:
            return True
        return not {column for table, column in job.lineage.uses if table == key} <= set(_names(version))

    def inputs_to_repair(self, job: Job, target: Table) -> ResolutionInputs | None:
        """Return what it takes to resolve a misread job again, if its last run can stand for all its runs."""
        first, last, statements = _at(self.new, self.time), _at(self.new, job.rank), job.lineage.statements
        if job.kind != "insert" or len(statements) != 1 or named_target(job) != target.key:
            return None
        if first is None or last is None or not last.is_certain or target.has_changed_since(job.rank):
            return None
        only_renames = bool(first.began.columns) and all(new for _, new in first.began.columns)
        since = max(self.time, job.first_seen) if only_renames else job.first_seen
        is_uniform = since >= self.time and _meaning(self.new, since) == _meaning(self.new, job.rank)
        return statements[0].inputs() if job.replaces or is_uniform else None

    def copied_by(self, job: Job) -> Schema | None:
        """Return the columns that a CTAS gets from the new versions, if it took just those of the old ones."""
        had, has = _at(self.old, job.rank), _at(self.new, job.rank)
        is_plain = job.kind == "ctas" and job.lineage.reads == (self.table.key,)
        if is_plain and has and has.schema and _names(had) == list(job.lineage.dataflow.columns):
            return tuple(ColumnSpec(column.name, column.type) for column in has.schema)
        return None

    def last_misleading(self) -> int:
        """Return when the last version began that wrongly lacked a column, or renamed one onto another. Else 0."""
        times = [0]
        for before, one in zip([None, *self.old], self.old, strict=False):
            time, had = one.began.time, set(_names(one))
            has = set(_names(_at(self.new, time)))
            lacked = had and self.was_wrong(time) and not (has and has <= had)
            given = {new for _, new in one.began.columns} - {old for old, _ in one.began.columns}
            if lacked or (time > self.time and given.intersection(_names(before))):
                times.append(time)
        return max(times)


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
            is_newer_dump = not at.logged and _meaning(old, 0) is not None  # it may show what the log has done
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
        had, has = _at(old, time), _at(new, time)
        following = next((one for one in new if one.began.time > time), None)
        is_made_again = had is not None and has is not None and had.schema is not None and has.schema is None
        if (_exists(had) != _exists(has) or is_made_again) and (following is None or _exists(following)):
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
        if not is_unknown and _meaning(old, time) == _meaning(new, time):
            return []
        for place in range(max(1, _count_until(new, time)), len(new)):
            before, version = new[place - 1 : place + 1]
            is_repeat = _exists(version) and not version.began.verb
            if is_repeat and (before.began.verb, before.began.time) == ("alter", time):
                self._notes.add(table)  # what seemed to repeat the definition may have been an ALTER too
            if version.began.verb != "alter":
                break
            if at.logged or version.schema is None:
                schema = self._altered(table, before.schema, version)
                new[place] = version._replace(schema=schema, guessed=before.guessed)
        self._put(table, new, at)
        change = _Change(table, old, new, time)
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
        for present in filter(_exists, versions[past : past + 1]):
            table.guessed = present.guessed
            if table.kind != "view" and present.schema != table.schema:
                table.altered_unseen = present.schema is None
                self._propagator.set_schema(table, present.schema, EventTime(present.began.time), whole=True)
        self._propagator.revise_past(table, at, is_new=False)

    def _doubt_jobs(self, user: Table, change: _Change) -> None:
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

    def _copies(self, user: Table, change: _Change) -> Iterator[_Copy]:
        """Yield the user for each time that it took its columns from a version that has turned out to be wrong."""
        key = change.table.key
        for job in sorted(self._store.all_jobs(user.key)):
            is_current = job.retired_at is None
            takes_columns = (job.kind == "view" and is_current) or (job.kind in CREATING and _has_star(job))
            sources = job.lineage.passed_tables if is_current else job.lineage.reads
            if takes_columns and key in sources and change.misleads(job):
                yield _Copy(arrival(job), user.key, change.copied_by(job))
            elif takes_columns and key in sources and job.retired_at and job.rank > change.time:
                self._doubt_views_on(user, job.rank, job.retired_at)
        for one in table_versions(self._store, user.key):
            if one.began.made_from == (key,) and one.began.time > change.time:
                origin = _at(change.new, one.began.time - 1)
                if origin is not None and _exists(origin) and _names(origin) != _names(one):
                    is_known = origin.schema is not None
                    yield _Copy(one.began.time, user.key, origin.schema, origin.guessed or not is_known, is_known)

    def _doubt_views_on(self, copy: Table, start: int, end: int) -> None:
        """Note the views made in a time when the copy's columns were unknown, which took those that it got later."""
        for view in self._tables(self._store.downstream(copy.key)):
            if view.kind == "view" and view.guessed and start < view.defined_rank < end:
                self._notes.add(view, reads=[copy.key])


def _is_repairable(job: Job, key: str) -> bool:
    """Return whether a repair resolves all that the job took from the table again, also through scratch tables."""
    inputs = job.lineage.inputs
    fillings = (one for held in inputs.scratch.values() for one in held.lineages) if inputs else ()
    return inputs is not None and all(one.inputs or key not in one.passed_tables for one in fillings)


def _has_star(job: Job) -> bool:
    return any(has_unnamed_columns(one.sql) for one in job.lineage.statements)


def _at(versions: Versions, time: int) -> TableVersion | None:
    return next((one for one in reversed(versions) if one.began.time <= time), None)


def _count_until(versions: Versions, time: int) -> int:
    return sum(one.began.time <= time for one in versions)


def _exists(version: TableVersion | None) -> bool:
    return version is not None and version.kind != DROPPED


def _names(version: TableVersion | None) -> list[str]:
    return [column.name for column in (version and version.schema) or ()]


def _meaning(versions: Versions, time: int) -> object:
    """Return what the name last meant by then, as far as that bears on edges, or None if nothing is known of that."""
    last = _at([one for one in versions if _exists(one)], time)
    return (last.kind, _names(last), last.signature) if last and (last.schema or last.signature) else None
