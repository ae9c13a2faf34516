"""A job that awaits a schema must be repaired with the views it read, not with what they have since become."""

from dataclasses import replace

from lineage_core.graph.jobs.builder import view_content
from lineage_core.graph.jobs.edges import Ledger
from lineage_core.graph.state.store import Store
from lineage_core.model.job_lineage import Content, Work
from lineage_core.model.records import Table

_NO_VIEW = Content(None, ())


def freeze_readers(name: Table, store: Store, ledger: Ledger, time: int) -> None:
    """Call before a view's name takes another meaning, or a view takes a dropped table's. Views on it follow it."""
    freezer = _Freezer(name, store)
    reached, waiting = {name.key}, [name.key]
    while waiting:
        readers = sorted(store.readers(waiting.pop()) - reached)
        reached.update(readers)
        store.prefetch(readers, readers)
        for reader in filter(None, map(store.table, readers)):
            if reader.kind == "view":
                waiting.append(reader.key)
                continue
            jobs = [job for job in store.inflow(reader.key).current_jobs() if job.work.recipe]
            jobs = [job._replace(work=freezer.frozen(job.work)) for job in jobs if freezer.reaches(job.work)]
            ledger.record(reader, jobs, time)


class _Freezer:
    def __init__(self, changing: Table, store: Store) -> None:
        self._changing = changing.key
        self._store = store
        self._contents: dict[str, Content | None] = {} if changing.kind == "view" else {changing.key: _NO_VIEW}

    def reaches(self, work: Work) -> bool:
        tables = work.lineage.tables
        return self._changing in (*work.reads, *tables) or any(self._changing in via for via in tables.values())

    def frozen(self, work: Work) -> Work:
        recipe = work.recipe
        if recipe is None:
            return work
        views = {key: content for key in work.reads if key not in recipe.views and (content := self._view(key))}
        scratch = {key: self._frozen_content(content) for key, content in recipe.scratch.items()}
        return replace(work, recipe=recipe._replace(scratch=scratch, views={**recipe.views, **views}).bounded())

    def _frozen_content(self, content: Content) -> Content:
        return Content(content.schema, tuple(map(self.frozen, content.works)))

    def _view(self, key: str) -> Content | None:
        if key not in self._contents:
            self._contents[key] = None  # a log with gaps can seem to hold views that read each other
            if content := view_content(self._store, key):
                self._contents[key] = self._frozen_content(content)
        return self._contents[key]
