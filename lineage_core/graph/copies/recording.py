"""What each statement does to the copies that tables hold. It knows nothing of tags, so they can be given later."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import lru_cache

from lineage_core.graph.copies import stays
from lineage_core.graph.copies.stays import Arrival
from lineage_core.graph.state.store import Store
from lineage_core.graph.traversal import one_by_one, reach
from lineage_core.model.contents import ALL_MARKS, FOREVER, NO_CONTENTS, SAME, TICKS, Copy, Flow, Mode, Stay
from lineage_core.model.effects import Write
from lineage_core.model.lineage import ROWS, UNKNOWN, ColumnSpec, Dataflow, Form, Schema
from lineage_core.model.names import TableName
from lineage_core.model.records import STREAMS, EventTime, Job, Table
from lineage_core.resolution.generated import generated_forms

_MODES = {"view": Mode.VIEW, "materialized_view": Mode.REFRESHED} | dict.fromkeys(STREAMS, Mode.STREAM)
_EVERY_COLUMN = (Flow(SAME, SAME, Form.CLEAR),)


def note_write(
    store: Store,
    target: Table,
    write: Write,
    job: Job,
    find: Callable[[TableName], Table | None],
    *,
    replaces: bool,
    has_rows: bool,
) -> None:
    """Record a run of the job. `find` gives the table that a name meant to the statement."""
    at, unresolved = EventTime(job.last_seen, job.logged), job.signature if job.lineage.problems else None
    arrivals = _arrivals(store, target, write, at, find, unresolved) if has_rows else []
    stays.fill(target, arrivals, at, job.user, store.seen.newest, replaces=replaces and not target.name.is_location)


def note_late_write(
    store: Store,
    target: Table,
    write: Write,
    at: EventTime,
    user: str | None,
    find: Callable[[TableName], Table | None],
) -> None:
    """Record a write that came too late to make edges. Its rows may remain, or have been copied before they went."""
    if target.is_node:
        stays.fill(target, _arrivals(store, target, write, at, find, None), at, user, store.seen.newest, replaces=False)


def note_sourceless_write(
    store: Store, write: Write, at: EventTime, user: str | None, find: Callable[[TableName], Table | None]
) -> None:
    """Record an append in which no job shows a source. A scratch table that it reads may hold copies all the same."""
    if (target := find(write.target)) and (arrivals := _arrivals(store, target, write, at, find, None)):
        stays.fill(target, arrivals, at, user, store.seen.newest, replaces=False)


def _arrivals(
    store: Store,
    target: Table,
    write: Write,
    at: EventTime,
    find: Callable[[TableName], Table | None],
    unresolved: str | None,
) -> list[Arrival]:
    mode = Mode.REFRESHED if target.kind == "materialized_view" else _MODES.get(write.kind, Mode.ONCE)
    if (made := write.derived.get((mode, unresolved))) is None:
        flows = flows_of(write.dataflow)
        copies = [(name, Copy(name.id, flows[name.id], mode, unresolved)) for name in write.reads if name.id in flows]
        made = write.derived[mode, unresolved] = [(name, copy.key(), copy) for name, copy in copies]
    arrivals: list[Arrival] = []
    for name, key, copy in made:
        if (source := find(name)) is None:
            continue
        if source.scratch:
            arrivals += _through_scratch(store, source, copy, at)
            if mode.is_standing:  # it also shows what is put there later
                arrivals.append(_reading(store, source, key, copy, at))
        elif write.kind == "restore":  # the backup is of some earlier time
            arrivals.append(
                _reading(store, source, key, copy, at)._replace(
                    first_read=0, source_stamp=at.time, marks_seen=ALL_MARKS
                )
            )
        else:
            arrivals.append(_reading(store, source, key, copy, at))
    if at.logged and at.rank < target.written_rank and not store.seen.covers(at.time):  # it may be a replay
        return [one for one in arrivals if not stays.was_held(target, one.key, at)]
    return arrivals


def note_refresh(store: Store, view: Table, at: EventTime) -> None:
    """Record that a materialized view now holds only what its sources do."""
    arrivals = {
        key: _reading(store, source, key, copy, at)
        for key, copy, _ in stays.open_stays(view)
        if copy.mode is Mode.REFRESHED and (source := store.table(copy.source))
    }
    if arrivals:
        stays.fill(
            view, list(arrivals.values()), at, stays.open_stays(view)[0][2].user, store.seen.newest, replaces=True
        )


def note_move(store: Store, held: Table, table: Table, at: EventTime) -> None:
    """Record a RENAME or SWAP, which gives `table` what another name `held` before the statement."""
    present = stays.open_stays(held)
    if held.scratch:
        arrivals = [one for _, copy, stay in present for one in _carried(store, copy, stay, at)]
    else:
        arrivals = [
            one for _, copy, stay in present if copy.mode.is_standing for one in _carried(store, copy, stay, at)
        ]
        if held.kind != "view" and store.table(held.key) is not None:
            copy = Copy(held.key, _EVERY_COLUMN, Mode.MOVE)
            arrivals.append(_reading(store, held, copy.key(), copy, at))
    stays.empty(table, at)
    stays.fill(table, arrivals, at, present[-1][2].user if present else None, store.seen.newest, replaces=True)


def note_altered(
    store: Store, table: Table, dropped: Collection[str], renamed: Mapping[str, str], at: EventTime
) -> None:
    """Record dropped and renamed columns as a move of the others. Call it while the table has its old schema."""
    filled = {flow.target for _, copy, _ in stays.open_stays(table) for flow in copy.flows}
    if SAME in filled and table.schema is not None:
        filled = {UNKNOWN, *(column.name for column in table.schema)}
    if not renamed and filled.isdisjoint(dropped):
        return
    flows = tuple(Flow(name, renamed.get(name, name), Form.CLEAR) for name in sorted({*filled, *renamed} - {*dropped}))
    copy = Copy(table.key, flows, Mode.MOVE)
    if table.scratch:
        arrivals = list(_through_scratch(store, table, copy._replace(mode=Mode.ONCE), at))
    else:
        arrivals = [_reading(store, table, copy.key(), copy, at)] if flows else []
    stays.fill(table, arrivals, at, None, store.seen.newest, replaces=True)


def note_generated_gone(table: Table, schema: Schema | None, at: EventTime) -> None:
    """Record what the generated columns held that the table's next schema lacks, since copies of them may remain."""
    kept = {(column.name, column.generated) for column in schema or ()}
    flows = _generated_flows(one for one in table.schema or () if (one.name, one.generated) not in kept)
    if flows and not table.scratch:
        copy = Copy(table.key, flows, Mode.VIEW)
        until = stays.tick(table, at)
        stays.add(table, [(Arrival(copy.key(), copy, 0, 0, 0, 0), Stay(0, 0, 0, until, 0, None))])


def note_repair(store: Store, table: Table, job: Job) -> None:
    """Replace the copies that a job made while it had a problem by those of its lineage now."""
    keys = {key for key, copy in table.copies.items() if copy.unresolved_job == job.signature}
    earlier = [stay for key in sorted(keys) for stay in table.contents.stays[key]]
    if earlier:
        stays.forget(table, keys)
        _add_from_job(store, table, job, earlier)


def adopt(store: Store, table: Table) -> None:
    """Record the current jobs of a table from before copies were kept, as if they had always filled it."""
    until = FOREVER if table.dropped_at is None else (table.dropped_at + 1) * TICKS
    for job in store.incoming(table.key).current_jobs() if table.contents == NO_CONTENTS else ():
        first, last = (job.first_seen * TICKS, job.last_seen * TICKS) if job.logged else (1, 1)
        runs = [Stay(first, last, 1, until, 0, job.user)]
        if job.replaces and first < last:
            runs = [runs[0]._replace(until=last), Stay(last, last, last - 1, until, 1, job.user)]
        _add_from_job(store, table, job, runs)


def flows_of(dataflow: Dataflow) -> dict[str, tuple[Flow, ...]]:
    """Group the flows of values by their source table. Rows that are only counted or chosen carry none."""
    flows = defaultdict(list)
    for target, origins in dataflow.columns.items():
        for (table, column), step in origins.items():
            if table == dataflow.passes_on and column == target == UNKNOWN:
                flows[table].append(Flow(SAME, SAME, step.form))
            elif column != ROWS:
                flows[table].append(Flow(column, target, step.form))
    return {table: tuple(sorted(found)) for table, found in flows.items()}


def followed(column: str, flows: Iterable[Flow]) -> Iterator[tuple[str, Form]]:
    """Yield where these flows take a column's values, and what each does to them. UNKNOWN stands for a doubt."""
    for source, target, form in flows:
        if source == SAME:
            yield column, form
        elif source == column:
            yield target, form
        elif UNKNOWN in (source, column):
            yield UNKNOWN, form


def _generated_flows(columns: Iterable[ColumnSpec]) -> tuple[Flow, ...]:
    return tuple(
        Flow(name, column.name, generated_forms(column.generated).get(name, Form.CLEAR))
        for column in columns
        if column.generated
        for name in column.inputs
    )


def _add_from_job(store: Store, table: Table, job: Job, runs: list[Stay]) -> None:
    lineage = job.lineage.definition or job.lineage
    mode, unresolved = _MODES.get(job.kind, Mode.ONCE), job.signature if job.lineage.problems else None
    for source, flows in sorted(flows_of(lineage.dataflow).items()):
        if (known := store.table(source)) is None or known.scratch:
            continue
        copy = Copy(source, flows, mode, unresolved)
        for run in runs:
            first, last = stays.whole_milliseconds(run.first_read, run.last_read)
            arrival = Arrival(copy.key(), copy, first + 1, last, run.stamp, 0)
            stays.add(
                table, [(arrival, Stay(first + 1, last, run.since, run.until, stays.stamp_of(arrival), run.user))]
            )


def _reading(store: Store, source: Table, key: str, copy: Copy, at: EventTime) -> Arrival:
    contents = source.contents
    clock, stamp, marks = contents.clock, contents.stamp, contents.marks
    if source.kind in _MODES:
        for table in _behind(store, source):
            stamp, clock = stamp + table.contents.stamp, max(clock, table.contents.clock)
            marks |= table.contents.marks
    now = stays.tick(source, at)
    if copy.mode is Mode.VIEW:
        return Arrival(key, copy, now, now, 0, -1)
    if now <= contents.clock:  # it is late, and the source may have held something else then
        return Arrival(key, copy, now, now, at.time, FOREVER)
    return Arrival(key, copy, now, now, stamp, clock, marks if clock // TICKS <= at.rank else ALL_MARKS)


def _behind(store: Store, view: Table) -> Iterator[Table]:
    """Yield the tables that a view or materialized view shows, through any others."""

    def sources(key: str) -> list[str]:
        table = view if key == view.key else store.table(key)
        is_view = table is not None and table.kind in _MODES
        return [copy.source for _, copy, _ in stays.open_stays(table)] if table and is_view else []

    return filter(None, map(store.table, list(reach([view.key], one_by_one(sources)).depths)[1:]))


def _through_scratch(store: Store, scratch: Table, outer: Copy, at: EventTime) -> Iterator[Arrival]:
    """Take over what a scratch table holds, since its own record goes when it is dropped."""
    generated = _generated_flows(scratch.schema or ())
    out = (*outer.flows, *chained(generated, outer.flows)) if generated else outer.flows
    for _, inner, stay in stays.open_stays(scratch):
        if flows := _chained_again(inner.flows, out):
            is_live = inner.mode is Mode.VIEW
            copy = Copy(inner.source, flows, outer.mode if is_live else Mode.ONCE, outer.unresolved_job)
            yield from _carried(store, copy, stay, at, reads_again=is_live)


def _carried(store: Store, copy: Copy, stay: Stay, at: EventTime, *, reads_again: bool = False) -> Iterator[Arrival]:
    if (source := store.table(copy.source)) is None:
        return
    if reads_again or copy.mode.is_standing:
        yield _reading(store, source, copy.key(), copy, at)
    else:
        yield Arrival(
            copy.key(), copy, stay.first_read, stay.last_read, stay.stamp, stay.last_read - 1, stay.marks_seen
        )


def chained(inner: Iterable[Flow], outer: tuple[Flow, ...]) -> tuple[Flow, ...]:
    """Join the flows into a table to those out of it."""
    by_source = defaultdict(list)
    for flow in outer:
        by_source[flow.source].append(flow)
    forms: dict[tuple[str, str], Form] = {}
    for source, middle, first in inner:
        if middle == SAME:
            steps = [(start, end, form) for start, end, form in outer]
        else:
            near = outer if middle == UNKNOWN else (*by_source[middle], *by_source[SAME], *by_source[UNKNOWN])
            steps = [(source, end, form) for end, form in followed(middle, near)]
        for start, end, form in steps:
            forms[start, end] = max(forms.get((start, end), Form.COUNTED), first.then(form))
    return tuple(sorted(Flow(*ends, form) for ends, form in forms.items()))


_chained_again = lru_cache(maxsize=1024)(chained)
