"""The tables that would hold different data after a change, followed column by column."""

import re
from collections import deque
from collections.abc import Collection, Iterable, Mapping

from lineage_core.graph.impact.change import Change, NewJob
from lineage_core.graph.jobs.recheck import Recheck
from lineage_core.graph.state.store import Store
from lineage_core.model.lineage import ROWS, UNKNOWN, Dataflow, Kind, Origin
from lineage_core.model.records import Job, Table
from lineage_core.resolution.resolver import Resolver

WHOLE = frozenset([ROWS])
"""As a set of changed columns: the rows differ, and so every column does."""

_WORD = re.compile(r"\w+")
_CONDITIONS = re.compile(r"\b(?:where|on|having|qualify)\b.*", re.IGNORECASE | re.DOTALL)


class AffectedColumns:
    def __init__(self, base: Store, change: Change, resolver: Resolver) -> None:
        self._base = base
        self._change = change
        self._store = change.store
        self._before = Recheck(base, resolver)
        self._after = Recheck(change.store, resolver)
        self.columns: dict[str, set[str]] = {}
        """For each table, the columns whose values differ."""
        self._waiting: deque[str] = deque()

    def add(self, key: str, columns: Collection[str]) -> None:
        known = self.columns.get(key, set())
        if ROWS not in known and not known.issuperset(columns):
            self.columns[key] = known.union(columns)
            self._waiting.append(key)

    def compare_surviving(self, table: Table, job: Job) -> None:
        """A job that still runs can mean something else: a `*` shifts, or a name falls back to another column."""
        if job.kind.endswith("view"):
            return  # StarRocks binds a view's names when it is created
        after = self._after.writes(self._store.table(table.key) or table, job)
        has_star = any("*" in stored.sql for stored in job.lineage.statements)
        if not has_star and {use for write in after for use in write.uses} == job.lineage.uses:
            return
        changed: dict[str, set[str]] = {}
        for old, new in zip(self._before.writes(table, job), after, strict=False):
            target = self._store.table(table.key) if new is after[-1] and job.kind != "ctas" else None
            columns = self._differences(old.dataflow, new.dataflow, target) | _reached(new.dataflow, changed)
            changed.setdefault(new.target.id, set()).update(columns)
        if after:
            self.add(table.key, changed.get(after[-1].target.id, ()))

    def compare_restated(self, new: NewJob) -> None:
        old = max(new.restates, key=lambda job: job.rank, default=None)
        if old is None:
            if self._base.table(new.target) is not None:
                self.add(new.target, new.job.lineage.dataflow.columns.keys() if new.job.kind == "update" else WHOLE)
            return
        before, after = ((job.lineage.definition or job.lineage).dataflow for job in (old, new.job))
        columns = self._differences(before, after, None)
        is_alike = not columns and before.columns.keys() == after.columns.keys() and old.dbt_node is None
        # A condition can change without naming another column.
        self.add(new.target, WHOLE if is_alike and self._conditions(old) != self._conditions(new.job) else columns)

    def spread(self) -> None:
        """Follow what has been added through every job that reads it."""
        while self._waiting:
            keys = list(dict.fromkeys(self._waiting))
            self._waiting.clear()
            self._store.prefetch_readers(keys)
            readers = {key: sorted(self._store.readers(key)) for key in keys}
            targets = {reader for found in readers.values() for reader in found}
            self._store.prefetch(targets, targets)
            for key, found in readers.items():
                for table in filter(None, map(self._store.table, found)):
                    for job in self._store.incoming(table.key).current_jobs():
                        if key in job.lineage.reads and table.is_node and job.id not in self._replaced(table):
                            self.add(table.key, self._through(table, job, key))

    def _replaced(self, table: Table) -> Collection[str]:
        return self._change.restated.difference(self._change.new_jobs) if table.key in self._change.defined else ()

    def _through(self, table: Table, job: Job, source: str) -> Collection[str]:
        lineage = job.lineage
        if ROWS in self.columns[source]:
            return WHOLE if lineage.flows or job.kind == "view" else ()
        if lineage.definition is not None:
            return _reached(lineage.definition.dataflow, self.columns)
        if source in lineage.dataflow.tables:
            return _reached(lineage.dataflow, self.columns)
        # The stored lineage looks through views, so the view's own columns are found by resolving the job again.
        writes = self._after.writes(table, job)
        if not writes:
            return WHOLE if lineage.flows else ()
        changed = {source: self.columns[source]}
        for write in writes:
            changed[write.target.id] = changed.get(write.target.id, set()) | _reached(write.dataflow, changed)
        return changed[writes[-1].target.id]

    def _differences(self, old: Dataflow, new: Dataflow, target: Table | None) -> set[str]:
        """The columns that were filled and are now filled otherwise, or not at all. A renamed column is the same."""
        if {self._renamed(origin) for origin in old.influences} != new.influences.keys():
            return set(WHOLE)
        different = set()
        for name, origins in old.columns.items():
            present = (target.present_name(name) if target else name) or name
            names = {origin.column: self._renamed(origin).column for origin in origins}
            before = {(self._renamed(o), d.kind, _formula(d.kind, d.expression, names)) for o, d in origins.items()}
            after = {(o, d.kind, _formula(d.kind, d.expression, {})) for o, d in new.columns.get(present, {}).items()}
            is_lost = present not in new.columns
            if is_lost and target is not None and name in target.gone_columns():
                continue  # the change itself dropped it
            if is_lost or before != after or old.formulas.get(name) != new.formulas.get(present):
                different.add(present)
        return different

    def _renamed(self, origin: Origin) -> Origin:
        table = self._store.table(origin.table)
        if table is None:
            return origin
        return Origin(table.renamed_to or table.key, table.present_name(origin.column) or origin.column)

    def _conditions(self, job: Job) -> list[str]:
        names = {use.column: self._renamed(use).column for use in job.lineage.uses}
        found = _CONDITIONS.search(job.sql)
        return _with_names(found[0], names).split() if found else []


def _reached(dataflow: Dataflow, changed: Mapping[str, Collection[str]]) -> set[str]:
    def any_changed(origins: Iterable[Origin]) -> bool:
        return any(
            table in changed and changed[table] and (column in changed[table] or UNKNOWN in (column, *changed[table]))
            for table, column in origins
        )

    if any(ROWS in changed.get(table, ()) for table in dataflow.tables) or any_changed(dataflow.influences):
        return set(WHOLE)
    return {name for name, origins in dataflow.columns.items() if any_changed(origins)}


def _formula(kind: Kind, expression: str, names: Mapping[str, str]) -> str:
    return "" if kind is Kind.IDENTITY else "".join(_with_names(expression, names).split())


def _with_names(text: str, names: Mapping[str, str]) -> str:
    return _WORD.sub(lambda word: names.get(word[0], word[0]), text.lower().replace("`", ""))
