"""The people and dashboards whose queries a change would break, or give other results."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from lineage_core.graph.impact.fit import Fit
from lineage_core.graph.impact.results import FUTURE, ReaderImpact
from lineage_core.graph.impact.sides import Side
from lineage_core.graph.impact.unchecked import Reason, Unchecked
from lineage_core.graph.jobs.recheck import PresentCatalog, is_gone, rejections
from lineage_core.graph.readers.records import Access, LinkKey, Query, QueryShape, Reader, ReaderKey
from lineage_core.graph.readers.rerun import resolve_again
from lineage_core.graph.state.store import Store
from lineage_core.model.effects import Read, Write
from lineage_core.model.lineage import ROWS, UNKNOWN, Origin
from lineage_core.model.problems import Problem
from lineage_core.model.states import Period, State, query_state
from lineage_core.resolution.differences import differences, meaning_of_query
from lineage_core.syntax.mentions import has_unnamed_columns, may_name_partitions

_Effects = Sequence[Write | Read]


class _Touched(NamedTuple):
    """Queries that the change breaks, or with no reason gives other results."""

    reason: str | None
    state: State
    last_seen: int

    @property
    def weight(self) -> tuple[bool, int, int]:
        return self.reason is not None, -list(State).index(self.state), self.last_seen


class _Fate(NamedTuple):
    accesses: Mapping[LinkKey, Access]
    is_near: bool
    """It names a table that changes."""
    is_touched: bool
    reason: str | None


class ReaderVerdicts:
    def __init__(
        self,
        before: Side,
        after: Side,
        fit: Fit,
        changed: Collection[str],
        affected: Mapping[str, Collection[str]],
        period: Period,
    ) -> None:
        """`changed` are the tables whose columns or existence differ, and `affected` the columns whose values do."""
        self._sides = before, after
        self._base, self._copy = before.store, after.store
        self._fit = fit
        self._recheck = after.recheck
        self._changed = changed
        self._affected = affected
        self._period = period
        self._fates: dict[tuple[Query, bool], _Fate] = {}
        self._resolved: dict[Query, tuple[_Effects, _Effects]] = {}

    def judge(self, reader: Reader) -> ReaderImpact | None:
        """Judge a reader by its most active query that breaks, else that is affected. None if there is neither."""
        touched = [*self._touched_shapes(reader), *self._touched_forgotten(reader)]
        if not touched:
            return None
        reason, state, last_seen = max(touched, key=lambda one: (one.weight, one.reason or ""))
        return ReaderImpact(reader, reason is not None, reason, last_seen, state)

    def judge_dbt_query(self, node: str, query: Query) -> ReaderImpact | None:
        """Judge a dbt test or snapshot as the change itself gives it. It is about to run, so it is active."""
        before, after = self._effects(query)
        faults = (self._explained(problem, before) for problem in _faults(after))
        reason = self._recheck.missing_table(_tables(after), FUTURE) or next(faults, None) or _new_rejection((), after)
        if reason is None:
            return None
        return ReaderImpact(Reader(ReaderKey(None, "dbt", node), query.sql), True, reason, None, State.ACTIVE)

    def doubts(self, reader: Reader) -> list[Unchecked]:
        """List why a reader with no active query that breaks may still have one."""
        unkept = [(key, link.access) for key, link in reader.links.items() if link.forgotten_at >= self._since]
        doubts = set()
        for shape in reader.shapes.values():
            is_unresolved = self._fate(shape).is_near and not self._effects(shape.query)[1]
            if is_unresolved and self._state(reader, shape) is State.ACTIVE:
                unkept += shape.accesses.items()
        for key, access in unkept:
            if self._is_near(key, access) and (self._loss(key) if key.column else self._has_new_columns(key.table)):
                doubts.add(Unchecked(Reason.QUERIES_NOT_KEPT, key.table))
        return sorted(doubts)

    @property
    def _since(self) -> int:
        return max(self._period.since, 1)

    def _touched_shapes(self, reader: Reader) -> Iterator[_Touched]:
        for shape in reader.shapes.values():
            if (fate := self._fate(shape)).is_touched:
                yield _Touched(fate.reason, self._state(reader, shape), shape.runs.last)

    def _fate(self, shape: QueryShape) -> _Fate:
        """Judge a shape, once for all the readers that send the same query."""
        key = shape.query, shape.is_check
        known = self._fates.get(key)
        if known is not None and (known.accesses is shape.accesses or known.accesses == shape.accesses):
            return known
        near, reason, is_touched = self._near(shape), None, False
        if not (shape.is_check and any(self._is_dropped(link.table) for link in near)):
            reason = self._rejection(shape, near) if near else None
            is_touched = bool(reason) or any(map(self._loss, near)) or any(map(self._is_affected, shape.accesses))
            is_touched = is_touched or (bool(near) and self._means_something_else(shape.query))
        self._fates[key] = _Fate(shape.accesses, bool(near), is_touched, reason)
        return self._fates[key]

    def _means_something_else(self, query: Query) -> bool:
        """Whether a `*` has shifted under a UNION, a column list or an ordinal, or a name means another column."""
        sql = query.skeleton or ""
        had, has = ({use for effect in effects for use in effect.uses} for effects in self._effects(query))
        if had == has and not has_unnamed_columns(sql):
            return False
        old, new = (
            meaning_of_query(sql, query.session, PresentCatalog(side.store), side.resolver) for side in self._sides
        )
        if old is None or new is None:
            return False
        found = differences(old, new, lambda *_: False)
        lasting = {name for name, _ in old.outputs} & {name for name, _ in new.outputs}
        return found.rows or found.compared or not lasting.isdisjoint(found.columns)

    def _touched_forgotten(self, reader: Reader) -> Iterator[_Touched]:
        """Judge by their links the queries whose shapes are not kept."""
        for key, link in (item for item in reader.links.items() if item[1].forgotten_at):
            loss = self._loss(key) if self._is_near(key, link.access) else None
            if (loss or self._is_affected(key)) and not (reader.key.is_check and self._is_dropped(key.table)):
                state = State.ACTIVE if link.forgotten_at >= self._since else State.DORMANT
                yield _Touched(loss if link.access.named else None, state, min(link.last_seen, link.forgotten_at))

    def _state(self, reader: Reader, shape: QueryShape) -> State:
        return query_state(shape.runs, reader.runs.last, self._period)

    def _near(self, shape: QueryShape) -> list[LinkKey]:
        keys = (key for key in shape.accesses if key.table in self._changed)
        return [key for key in keys if shape.query.steps or self._is_near(key, shape.accesses[key])]

    def _is_near(self, key: LinkKey, access: Access) -> bool:
        """Whether it changes, and the reader names it: in a query, or where it fills a scratch table or a variable.

        What lies behind a view is the view's concern: if that breaks, so does the link to the view. And a query that
        StarRocks rewrote to a materialized view does not need it.
        """
        if key.table not in self._changed:
            return False
        table = self._base.table(key.table)
        return access.direct or not (access.via or (table is not None and table.kind == "materialized_view"))

    def _rejection(self, shape: QueryShape, near: Sequence[LinkKey]) -> str | None:
        """Say why StarRocks would reject the query after the change and not before it."""
        before, after = self._effects(shape.query)
        if reason := self._recheck.missing_table(_tables(before) or {key.table for key in near}, FUTURE):
            return reason
        had = _faults(before)
        if problem := next((problem for problem in _faults(after) if problem not in had), None):
            return self._explained(problem, before)
        if reason := _new_rejection(before, after) or self._missing_partition(shape.query):
            return reason
        if after and not any(effect.problems for effect in after):
            return None  # any name that has lost its column now means another, or an alias
        named = [Origin(key.table, key.column) for key in near if key.column and shape.accesses[key].named]
        return self._recheck.missing_column(named, FUTURE)

    def _missing_partition(self, query: Query) -> str | None:
        sql = query.skeleton or ""
        statements = self._sides[1].resolver.read_queries(sql) if may_name_partitions(sql) else ()
        return next(filter(None, (self._fit.missing_partition(one, query.session) for one in statements)), None)

    def _effects(self, query: Query) -> tuple[_Effects, _Effects]:
        """Resolve a query before and after the change."""
        if query not in self._resolved:
            before, after = (resolve_again(query, side.store, side.resolver) for side in self._sides)
            self._resolved[query] = before, after
        return self._resolved[query]

    def _explained(self, problem: Problem, before: _Effects) -> str:
        return self._recheck.explained(problem, [use for effect in before for use in effect.uses], FUTURE)

    def _loss(self, key: LinkKey) -> str | None:
        if key.column is None:
            return self._recheck.missing_table([key.table], FUTURE)
        return self._recheck.missing_column([Origin(key.table, key.column)], FUTURE)

    def _is_dropped(self, key: str) -> bool:
        table = self._copy.table(key) if key in self._changed else None
        return table is not None and is_gone(table) and table.renamed_to is None

    def _has_new_columns(self, key: str) -> bool:
        """Whether it gains a column, or one of its columns gets another type."""
        return not _columns(self._copy, key) <= _columns(self._base, key)

    def _is_affected(self, key: LinkKey) -> bool:
        columns = self._affected.get(key.table, ())
        return ROWS in columns or UNKNOWN in columns or key.column in columns


def _faults(effects: _Effects) -> list[Problem]:
    return [problem for effect in effects for problem in rejections(effect.problems)]


def _new_rejection(before: _Effects, after: _Effects) -> str | None:
    had = {rejection for effect in before for rejection in effect.rejections}
    return next((rejection for effect in after for rejection in effect.rejections if rejection not in had), None)


def _tables(effects: _Effects) -> set[str]:
    return {name.id for effect in effects for name in (*effect.reads, *effect.named_tables)}


def _columns(store: Store, key: str) -> set[tuple[str, str | None]]:
    table = store.table(key)
    return {(column.name, column.type) for column in table.schema or ()} if table else set()
