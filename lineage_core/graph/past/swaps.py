"""Where a SWAP has taken a table's own rows, such as those of a Stream Load, which no job accounts for."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from lineage_core.graph.past.runs import runs_of
from lineage_core.graph.past.spans import NEVER
from lineage_core.graph.state.store import Store
from lineage_core.graph.traversal import one_by_one, reach
from lineage_core.model.contents import FOREVER, TICKS, Mode
from lineage_core.model.job_lineage import JobLineage
from lineage_core.model.records import Job, Table


class Held(NamedTuple):
    """A period in which a table held the rows."""

    table: str
    start: int
    end: int
    source: str = ""
    """The table from which they came."""
    last_move: int = 0
    """The latest time at which they can have come. It is after `start` if the single swaps are not known."""


def with_heirs(store: Store, keys: Collection[str]) -> list[str]:
    """Return the names and every table to which RENAME or SWAP has moved their rows.

    Unlike `heirs_of` it has no limit, since an answer must say what it leaves out.
    """
    return list(reach(keys, one_by_one(lambda key: table.heirs if (table := store.table(key)) else ())).depths)


def is_built_in(lineage: JobLineage, key: str) -> bool:
    """Return whether the job's statement writes this table, from which a SWAP or RENAME may have moved its rows."""
    return any(statement.target == key for statement in lineage.statements[-1:])


def swapped_away(store: Store, periods: Collection[Held]) -> list[Held]:
    """Follow the rows that a table held, under each of its names, into other tables.

    A table is left out if a job that filled the first one went there too, since its runs tell the times better.
    """
    names = {period.table for period in periods}

    def accounts_for(job: Job) -> bool:
        return any(
            run.shown >= one.start
            for one in periods
            if is_built_in(job.lineage, one.table) and job.first_seen < one.end
            for run in runs_of(job, one.start)
        )

    def onward(held: Held) -> Iterator[Held]:
        source = store.table(held.table)
        for heir in filter(None, map(store.table, source.heirs if source else ())):
            if heir.key not in names and not any(map(accounts_for, store.all_jobs(heir.key))):
                yield from _arrivals(heir, held)

    return [held for held, depth in reach(periods, one_by_one(onward)).depths.items() if depth]


def _arrivals(heir: Table, held: Held) -> Iterator[Held]:
    for key, copy in heir.copies.items():
        for stay in heir.contents.stays[key] if copy.mode is Mode.MOVE and copy.source == held.table else ():
            # Like swaps share a stay, of which only the first and the last have known times.
            first, last = stay.since // TICKS, stay.last_read // TICKS
            # Rows that come by a swap do not leave by it, and those that leave by one are there until it is done.
            if held.start < last and first <= held.end:
                until = NEVER if stay.until == FOREVER else stay.until // TICKS
                end = last if last > held.end else until
                yield Held(heir.key, max(first, held.start), end, held.table, min(last, held.end))
