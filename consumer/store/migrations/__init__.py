"""Upgrading a stored graph, a batch at a time. Progress commits with each batch, so any writer can take it up."""

import logging
from collections.abc import Callable
from typing import NamedTuple

import neo4j

from consumer.store.migrations import to_format_2
from consumer.store.migrations.step import Batch, Migration, Step

log = logging.getLogger(__name__)

MIGRATIONS: tuple[Migration, ...] = (to_format_2.MIGRATION,)
BATCH_SIZE = 200

_READ = "MATCH (state:LineageState {id: 'state'}) RETURN state.upgrade_step, state.upgrade_cursor"
_WRITE = """
MATCH (state:LineageState {id: 'state'})
SET state.format_version = $target, state.upgraded_to = $version,
    state.upgrade_step = $step, state.upgrade_cursor = $cursor
"""


class _Progress(NamedTuple):
    step: int
    cursor: str


def remaining_steps(session: neo4j.Session, version: int) -> list[Step]:
    """`version` is the last one completed."""
    steps = [step for migration in MIGRATIONS if migration.version > version for step in migration.steps]
    return steps[_progress(session).step :]


def run_batch(tx: neo4j.Transaction, version: int, new_batch: Callable[[str, int], Batch]) -> None:
    """The caller holds the state lock, and commits."""
    migration = next(each for each in MIGRATIONS if each.version > version)
    number, cursor = _progress(tx)
    step = migration.steps[number]
    if not cursor:
        log.info(
            "upgrading the graph to format %d, step %d of %d: %s",
            *(migration.version, number + 1, len(migration.steps), step.description),
        )
    following = step.run(new_batch(cursor, BATCH_SIZE))
    if following is None:
        number += 1
    if number == len(migration.steps):
        version, number = migration.version, 0
    target = MIGRATIONS[-1].version
    if version < target:
        tx.run(_WRITE, target=target, version=version, step=number, cursor=following)
    else:
        tx.run(_WRITE, target=target, version=None, step=None, cursor=None)
        log.info("the graph is upgraded to format %d", target)


def _progress(session: neo4j.Session | neo4j.Transaction) -> _Progress:
    step, cursor = session.run(_READ).single(strict=True)
    return _Progress(step or 0, cursor or "")
