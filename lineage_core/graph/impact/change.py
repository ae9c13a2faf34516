"""Applying the statements of a change to a copy of the graph."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import NamedTuple

from msgspec import structs

from lineage_core.graph.handlers.constants import stated
from lineage_core.graph.handlers.context import StatementContext
from lineage_core.graph.handlers.dispatch import Dispatcher
from lineage_core.graph.handlers.replays import defined_by
from lineage_core.graph.impact.contents import Contents
from lineage_core.graph.impact.dbt import DbtNodes
from lineage_core.graph.impact.malformed import malformation
from lineage_core.graph.impact.overlay import Overlay
from lineage_core.graph.impact.restated import is_guess, restated_by
from lineage_core.graph.impact.results import FUTURE, BadChange
from lineage_core.graph.impact.validation import Validation, is_dropped_by_change, place_of
from lineage_core.graph.jobs.breaks import BreakDetector
from lineage_core.graph.jobs.builder import defined_kind
from lineage_core.graph.jobs.edges import EdgeAggregator
from lineage_core.graph.jobs.recheck import Recheck, is_gone, rejections, short_names
from lineage_core.graph.jobs.unfinished_models import model_of
from lineage_core.graph.jobs.view_types import retyped_columns
from lineage_core.graph.readers.records import Query
from lineage_core.graph.state.connections import Connections
from lineage_core.graph.state.lookup import TableLookup
from lineage_core.graph.state.store import Store
from lineage_core.graph.traversal import one_by_one, reach
from lineage_core.model import effects
from lineage_core.model.effects import Effect, Write
from lineage_core.model.events import Event, Outcome
from lineage_core.model.layout import PartitionEdit
from lineage_core.model.lineage import Origin, Schema
from lineage_core.model.names import TableName
from lineage_core.model.options import Options
from lineage_core.model.records import VALUES, EventTime, Job, OffSchemaColumn, Table
from lineage_core.resolution.resolver import Resolver
from lineage_core.syntax.statement_nodes import AlterTable, SetActive


class NewJob(NamedTuple):
    target: str
    job: Job
    restates: list[Job]


class _RecheckOfChange(Recheck):
    """A logged job ran, so the problems that it had are excused. The change's own jobs have not, so theirs are not."""

    def __init__(self, store: Store, resolver: Resolver) -> None:
        super().__init__(store, resolver)
        self.faults: dict[tuple[str, int], str] = {}
        """By a job's id and the time of the statement that made it."""

    def reason(self, table: Table, job: Job) -> str | None:
        return self.faults.get((job.id, job.last_seen)) or super().reason(table, job)


class Change:
    def __init__(self, base: Store, options: Options, resolver: Resolver) -> None:
        self._base = base
        self.store = store = Overlay(base)
        self._resolver = resolver
        options = replace(options, retire_after_days=FUTURE)  # the leap into the future must not age any job
        self._lookup = TableLookup(store, options)
        self._connections = Connections(store, options)
        self._recheck = recheck = _RecheckOfChange(store, resolver)
        self._handlers = Dispatcher(store, options, resolver, self._lookup, self._connections, recheck, nullcontext)
        self._aggregator = EdgeAggregator(store)
        self._breaks = BreakDetector(store, self._aggregator, self._recheck)
        self._time = FUTURE
        self._unfinished: dict[TableName, StatementContext] = {}
        self.validation = Validation(store, self._lookup, resolver)
        self.defined: set[str] = set()
        """The tables that the change creates, alters, drops or writes."""
        self.replaced: set[str] = set()
        """The names that it gives to another table: by CREATE, RENAME or SWAP."""
        self.lost_partitions: defaultdict[str, set[str]] = defaultdict(set)
        """By table, the partitions that it drops or renames."""
        self.contents = Contents(store, resolver)
        self.new_jobs: dict[str, NewJob] = {}
        self.restated: set[str] = set()
        """The ids of the jobs that the change replaces or stops."""
        self.stopped: list[tuple[str, Job]] = []
        """The jobs that it stops by name or makes inactive, each with its target."""
        self.remade: set[str] = set()
        """The tables that the next run of their own job would give other columns."""
        self.dbt = DbtNodes()

    def apply(self, scripts: Sequence[Event]) -> None:
        for script in scripts:
            self._apply_script(script)
        if scripts:  # there are none when every migration has been applied
            self.validation.finish()
        # dbt's `target/run` holds the CREATE of each `X__dbt_tmp`, and not the RENAME that makes it `X`.
        for scratch, context in list(self._unfinished.items()):
            model = model_of(scratch) or scratch
            self._time += 1
            self._apply_effects([effects.Rename(scratch, model)], replace(context, at=EventTime(self._time)))
        self._break_cycles()

    def candidates(self) -> list[str]:
        """List the tables that can have changed: those that it names or reshapes, and the views that it has reached."""
        named = self.defined | self.remade
        return sorted(table.key for table in self.store.tables.values() if table.key in named or table.kind == "view")

    def retyped(self, key: str) -> set[str]:
        """Return the columns of a table that are there before and after, with another type."""
        before, after = self._base.table(key), self.store.table(key)
        if before is None or after is None or before.schema is after.schema:
            return set()
        return retyped_columns(before.schema, after.schema).intersection(one.name for one in before.schema or ())

    def remake(self, key: str, schema: Schema) -> None:
        """Give a table other columns. Its jobs and edges stay, so that what it would lose can be followed."""
        if (table := self.store.table(key)) is None:
            return
        self._time += 1
        before, names = self._breaks.outlines([key]), {column.name for column in schema}
        for name in names:
            table.off_schema_columns.pop(name, None)
        for column in table.schema or ():
            if column.name not in names:
                table.off_schema_columns[column.name] = OffSchemaColumn(column.type, self._time)
        table.schema = schema
        self._breaks.settle(before, EventTime(self._time))
        self.remade.add(key)

    def _apply_script(self, script: Event) -> None:
        event = structs.replace(
            script, time=self._time, logged=True, source="", connection=f"change/{script.connection}"
        )
        session = self._connections.session(event)
        statements = [stated(one, self._resolver) for one in self._resolver.read(script.sql, dialect=session.dialect)]
        self.store.prefetch({key for statement in statements for key in self._resolver.mentions(statement, session)})
        for doubt in self.dbt.add_project(script.dbt):
            self.validation.note(doubt)
        for statement in statements:
            self._time += 1
            at = EventTime(self._time)
            catalog = self._handlers.catalog(event.connection, at)
            context = StatementContext(structs.replace(event, time=at.time), at, session, statement, catalog, Outcome())
            found = self._resolver.resolve(statement, session, catalog)
            if [key for key in _tables_used(found) if self._bring_back(key)]:
                found = self._resolver.resolve(statement, session, catalog)
            if (node := statement.dbt_node) is not None:
                self.dbt.restated.add(node)
                if statement.is_query and not found:
                    self.dbt.queries[node] = Query(statement.masked, statement.text, session)
            if isinstance(tree := statement.tree(), AlterTable) and tree.materialized:
                # What feeds a materialized view's new column is not followed, which the validation makes a caveat.
                found = tuple(effect for effect in found if not isinstance(effect, effects.Unreadable))
            kept = [effect for effect in found if not self._drops_staging(effect)]
            self.validation.check(found, context)
            self._apply_effects(kept, context)
            self._note_inactive(context)
            session = context.session

    def _note_inactive(self, context: StatementContext) -> None:
        """A materialized view that is left INACTIVE stops refreshing."""
        node = context.statement.tree()
        for action in node.actions if isinstance(node, AlterTable) else ():
            if isinstance(action, SetActive):
                key = self._resolver.mentions(context.statement, context.session)[0]
                self.stopped = [one for one in self.stopped if one[0] != key]
                self.stopped += [(key, job) for job in self._base.incoming(key).current_jobs() if not action.is_active]

    def _drops_staging(self, effect: Effect) -> bool:
        """A changed pipeline ends by dropping its staging table, as it always has. Its next run makes it again."""
        # If the change has neither made nor used it, this DROP is meant for good.
        key = effect.table.id if isinstance(effect, effects.Drop) else None
        return key is not None and self._absent_since(key) is not None and not self._bring_back(key)

    def _absent_since(self, key: str) -> int | None:
        """Return when a table that each run makes anew was last dropped, if it is absent now."""
        before = self._base.table(key)
        return None if before is None or is_gone(before) else before.dropped_at

    def _bring_back(self, key: str) -> bool:
        """Make such a table exist, as in the middle of a run. False if it is none, or the change has touched it."""
        since = self._absent_since(key)
        if since is None or (table := self.store.table(key)) is None or table.dropped_at != since:
            return False
        table.dropped_at = None
        return True

    def _apply_effects(self, found: Sequence[Effect], context: StatementContext) -> None:
        faults = {
            effect.target: (effect, self._fault(effect, context)) for effect in found if isinstance(effect, Write)
        }
        for effect in found:
            self._note(effect, context)
        acting = [effect for effect in found if not self._is_skipped(effect)]
        self._handlers.apply(found, context)
        for effect in acting:
            self.contents.note(effect, context)
        for problem in context.outcome.unreadable:
            raise BadChange(place_of(context) + context.event.located(problem).message)
        for write, fault in faults.values():
            self._note_jobs(write.target, write, fault, context)
        for effect in found:
            if isinstance(effect, effects.Rename) and self._lookup.is_scratch(effect.table):
                self._note_jobs(effect.to, None, None, context)

    def _note(self, effect: Effect, context: StatementContext) -> None:
        """Remember what the effect is about to touch."""
        names = (effect.target, *effect.reads) if isinstance(effect, Write) else defined_by(effect)
        for name in names:
            self._unfinished.pop(name, None)
        self.replaced.update(name.id for name in self._replaced_by(effect))
        match effect:
            case Write(target=target):
                self.defined.add(target.id)
                if effect.kind == "ctas" and model_of(target) and not effect.temporary:
                    self._unfinished[target] = context
            case effects.DropDatabase(catalog, database) | effects.RenameDatabase(catalog, database):
                self.defined.update(self.store.tables_in(catalog, database))
            case effects.Rename(table, to):
                self.defined.update((table.id, to.id))
            case effects.Truncate(table):
                self.defined.add(table.id)
            case effects.AlterLayout(table, edits):
                self.defined.add(table.id)
                for edit in edits:
                    if isinstance(edit, PartitionEdit) and not edit.temporary:
                        lost = self.lost_partitions[table.id]
                        lost.update(edit.names if edit.verb in ("drop", "rename") else ())
                        lost.difference_update(edit.names if edit.verb == "add" else edit.to)
            case effects.StopJob(handle):
                for key in self._base.targets_of(handle):
                    jobs = [job for job in self._base.incoming(key).current_jobs() if job.handle == handle]
                    self.restated.update(job.id for job in jobs)
                    self.stopped += [(key, job) for job in jobs]
            case _:
                self.defined.update(name.id for name in names)

    def _replaced_by(self, effect: Effect) -> Sequence[TableName]:
        match effect:
            case effects.Swap(table, other):
                return table, other
            case effects.Rename(_, to):
                return (to,)
            case effects.CreateTable(table) | Write(target=table, kind="ctas") if not effect.temporary:
                return () if self._is_skipped(effect) else (table,)
        return ()

    def _is_skipped(self, effect: Effect) -> bool:
        """Whether it is a CREATE … IF NOT EXISTS of a table that does."""
        if not isinstance(effect, effects.CreateTable | Write) or not effect.if_not_exists:
            return False
        known = self.store.table((effect.target if isinstance(effect, Write) else effect.table).id)
        return known is not None and known.dropped_at is None

    def _fault(self, write: Write, context: StatementContext) -> str | None:
        """Why StarRocks would reject one of the change's own statements."""
        named = {name.id for name in (*write.named_tables, *write.reads)} - {write.target.id}
        if not defined_kind(write) and is_dropped_by_change(self.store, write.target):
            named.add(write.target.id)
        problems = rejections(write.problems)
        return (
            self._recheck.missing_table(named, 0)
            or (self._recheck.explained(problems[0], self._lost_columns(write), FUTURE) if problems else None)
            or self._recheck.missing_column(write.uses, FUTURE)
            or next(iter(write.rejections), None)
            or self._new_malformation(write, context)
        )

    def _new_malformation(self, write: Write, context: StatementContext) -> str | None:
        """A fault that a job of the same target has run with is none, as under another `sql_mode`."""
        if (fault := malformation(context.statement.tree())) is None:
            return None
        jobs = self._base.incoming(write.target.id).current_jobs()
        known = (one for job in jobs for stored in job.lineage.statements for one in self._resolver.read(stored.sql))
        return None if any(malformation(one.tree()) == fault for one in known) else fault

    def _lost_columns(self, write: Write) -> list[Origin]:
        """The columns that have left the tables that the statement names."""
        tables = filter(None, (self.store.table(name.id) for name in write.named_tables))
        return [Origin(table.key, column) for table in tables for column in table.gone_columns(FUTURE)]

    def _note_jobs(self, target: TableName, write: Write | None, fault: str | None, context: StatementContext) -> None:
        """Match the jobs that the statement has made to those that they restate, and mark one that cannot run."""
        table, at = self.store.table(target.id), context.at
        current = self.store.incoming(target.id).current_jobs() if table is not None and table.is_node else []
        made = [job for job in current if job.last_seen >= (at.time if write else FUTURE)]
        if fault is not None and not made and write is not None and not write.if_not_exists:
            raise BadChange(place_of(context) + fault)
        if table is None:
            return
        for job in made:
            known = self._base.incoming(target.id).current_jobs()
            restates = restated_by(job, table, [old for old in known if old.id not in self.restated], self.store)
            if job.id in self.new_jobs:
                restates += self.new_jobs[job.id].restates
            # A dbt model, or a known job that is repeated unmended, breaks. For anything else the change is at fault.
            if fault is not None and job.dbt_node is None and (not restates or job.kind.endswith("view")):
                raise BadChange(place_of(context) + fault)
            self.restated.update(old.id for old in restates)
            self.new_jobs[job.id] = NewJob(target.id, job, restates)
            if (
                restates
                and job.kind != VALUES
                and not any(is_guess(job, old) for old in restates if job.kind != "insert")
            ):
                self.contents.note_new_version(target.id, replaces=job.replaces or write is None)
            had = {short_names(problem.message) for old in restates for problem in old.lineage.problems}
            if fault is not None and fault not in had:
                self._mark_broken(table, job, fault, at)

    def _mark_broken(self, table: Table, job: Job, fault: str, at: EventTime) -> None:
        self._recheck.faults[job.id, job.last_seen] = fault
        before = self._breaks.outlines([table.key])
        self._aggregator.record(table, [job._replace(broken_at=at.time, broken_reason=fault)], at.time)
        self._breaks.settle(before, at)

    def _break_cycles(self) -> None:
        """StarRocks accepts a view that reads itself, and then rejects every query of it."""
        for key in sorted({new.target for new in self.new_jobs.values() if new.job.kind == "view"}):
            table = self.store.table(key)
            if table is not None and key in reach(self._read_by_view(key), one_by_one(self._read_by_view)).depths:
                for job in self.store.incoming(key).current_jobs():
                    self._mark_broken(table, job, f"the view {short_names(key)} reads itself", EventTime(self._time))

    def _read_by_view(self, key: str) -> list[str]:
        table = self.store.table(key)
        if table is None or table.kind != "view" or table.dropped_at is not None:
            return []
        return [read for job in self.store.incoming(key).current_jobs() for read in job.lineage.reads]


def _tables_used(found: Sequence[Effect]) -> list[str]:
    """List the tables that must exist for the writes to run."""
    writes = [effect for effect in found if isinstance(effect, Write)]
    targets = [write.target for write in writes if not defined_kind(write)]
    return [name.id for name in (*targets, *(name for write in writes for name in write.reads))]
