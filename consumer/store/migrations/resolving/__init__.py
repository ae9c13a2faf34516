"""The last part of every upgrade: today's rules reach the stored jobs, even those that are never logged again."""

import time
from collections.abc import Callable
from functools import partial

from consumer.store.migrations.resolving import secrets, sketching
from consumer.store.migrations.resolving.corrections import JobCorrector
from consumer.store.migrations.resolving.definitions import SchemaUpgrader
from consumer.store.migrations.resolving.jobs import JobUpgrader
from consumer.store.migrations.step import Batch, Step
from consumer.store.save import ChangeSet, run_statement
from consumer.store.working_set import WorkingSet
from lineage_core.graph.copies.recording import adopt
from lineage_core.model.records import Table
from lineage_core.resolution.resolver import Resolver

_Upgrader = Callable[[WorkingSet, Resolver], Callable[[Table], object]]
"""Makes the function that upgrades each table of one batch."""

_MASKING = (
    Step("mask any keys in the tables' records", partial(secrets.mask_records, "LineageTable")),
    Step("mask any keys in the jobs", partial(secrets.mask_records, "LineageJob")),
    Step("mask any keys in the names of columns", secrets.mask_columns),
)
_RESOLVING: dict[str, _Upgrader] = {
    "work out the statements of the jobs that have none stored": JobUpgrader,
    "give views and copies their types and their order of columns": SchemaUpgrader,
    "resolve the current jobs again from their stored SQL": JobCorrector,
    "note what each table holds copies of": lambda records, _: partial(adopt, records),
}
_SKETCHING = (
    Step("note which columns of each table could go", sketching.sketch_tables),
    Step("note what each job needs", sketching.sketch_jobs),
)
DESCRIPTIONS = (*(step.description for step in _MASKING), *_RESOLVING, *(step.description for step in _SKETCHING))

_SECONDS_PER_BATCH = 5
_TABLES = "MATCH (t:LineageTable) WHERE t.id > $cursor RETURN t.id ORDER BY t.id LIMIT $size"


def steps(resolver: Resolver) -> tuple[Step, ...]:
    resolving = (Step(what, partial(_each_table, how, resolver)) for what, how in _RESOLVING.items())
    return (*_MASKING, *resolving, *_SKETCHING)


def _each_table(upgrader: _Upgrader, resolver: Resolver, batch: Batch) -> str | None:
    keys: list[str] = batch.tx.run(_TABLES, cursor=batch.cursor, size=batch.size).value()
    records = WorkingSet(batch.tx)
    records.prefetch(keys, keys)
    upgrade = upgrader(records, resolver)
    done, give_up = None, time.monotonic() + _SECONDS_PER_BATCH
    for done in keys:
        if (table := records.table(done)) is not None:
            upgrade(table)
        if time.monotonic() > give_up:
            break
    for statement, rows in ChangeSet(records):
        run_statement(batch.tx, statement, rows)
    return done
