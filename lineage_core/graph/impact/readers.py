"""The people and dashboards whose queries a change would break, or give other results."""

from collections.abc import Collection, Mapping, Sequence

from lineage_core.graph.impact.change import FUTURE
from lineage_core.graph.impact.results import ReaderImpact
from lineage_core.graph.jobs.recheck import PresentCatalog, Recheck, rejections
from lineage_core.graph.readers.records import Link, LinkKey, Query, Reader, ReaderKey
from lineage_core.graph.state.store import Store
from lineage_core.model.effects import Read, Unreadable
from lineage_core.model.lineage import ROWS, UNKNOWN, Origin
from lineage_core.resolution.resolver import Resolver


class ReaderVerdicts:
    def __init__(
        self,
        base: Store,
        copy: Store,
        resolver: Resolver,
        changed: Collection[str],
        affected: Mapping[str, Collection[str]],
    ) -> None:
        """`changed` are the tables whose columns or existence differ, and `affected` the columns whose values do."""
        self._base = base
        self._copy = copy
        self._resolver = resolver
        self._recheck = Recheck(copy, resolver)
        self._changed = changed
        self._affected = affected

    def judge(self, reader: Reader) -> ReaderImpact | None:
        """None if the change leaves the reader alone."""
        links = sorted(reader.links.items(), key=lambda item: (-item[1].last_seen, item[0].table, item[0].column or ""))
        lost = [
            (link, reason) for key, link in links if key.table in self._changed and (reason := self._loss(key, link))
        ]
        if not any(link.access.named and link.last_seen == reader.last_seen for link, _ in lost):
            is_near = any(key.table in self._changed and link.access.direct for key, link in links)
            if is_near and (reason := self._rejection(reader.latest)):
                return ReaderImpact(reader, True, reason, reader.last_seen)
        for link, reason in lost:
            if link.access.named:
                return ReaderImpact(reader, True, reason, link.last_seen)
        touched = [link for link, _ in lost] + [link for key, link in links if self._is_affected(key)]
        return ReaderImpact(reader, False, None, max(link.last_seen for link in touched)) if touched else None

    def judge_dbt_query(self, node: str, query: Query) -> ReaderImpact | None:
        """Judge a dbt test or snapshot as the change itself gives it. It is about to run, so it is never dormant."""
        reads = [read for read in self._resolved(query, self._copy) if isinstance(read, Read)]
        names = {name.id for read in reads for name in (*read.reads, *read.named_tables)}
        reason = self._recheck.missing_table(names, FUTURE) or next(iter(self._faults(query, self._copy)), None)
        if reason is None:
            return None
        return ReaderImpact(Reader(0, 0, 0, ReaderKey(None, "dbt", node), query), True, reason, None)

    def _loss(self, key: LinkKey, link: Link) -> str | None:
        """What lies behind a view is the view's concern: if that breaks, so does the link to the view."""
        if not link.access.direct:
            return None
        if key.column is None:
            return self._recheck.missing_table([key.table], FUTURE)
        return self._recheck.missing_column([Origin(key.table, key.column)], FUTURE)

    def _rejection(self, query: Query) -> str | None:
        after = self._faults(query, self._copy)
        before = self._faults(query, self._base) if after else []
        return next((message for message in after if message not in before), None)

    def _faults(self, query: Query, store: Store) -> list[str]:
        reads = self._resolved(query, store)
        return [problem.message for read in reads if isinstance(read, Read) for problem in rejections(read.problems)]

    def _resolved(self, query: Query, store: Store) -> Sequence[Read | Unreadable]:
        if query.skeleton is None:
            return []
        return self._resolver.resolve_query(query.skeleton, query.session, PresentCatalog(store))

    def _is_affected(self, key: LinkKey) -> bool:
        columns = self._affected.get(key.table, ())
        return ROWS in columns or UNKNOWN in columns or key.column in columns
