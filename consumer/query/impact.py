"""What a change would break, before it is made."""

from collections.abc import Mapping, Sequence

import neo4j

from consumer.annotations.matching import Annotations
from consumer.annotations.rules import Rules
from consumer.errors import UserError
from consumer.query.annotated import Matcher, MemoryMatcher, StoredMatcher, tagged_columns
from consumer.query.answers import (
    Audience,
    Caveat,
    Changed,
    Hazard,
    ImpactAnswer,
    ImpactedJob,
    ImpactedReader,
    ImpactFindings,
    Redefinition,
)
from consumer.query.caveats import (
    job_caveats,
    log_caveats,
    named,
    query_caveats,
    watch_caveats,
)
from consumer.query.coverage import Coverage, FileCoverage, StoredCoverage
from consumer.query.owners import Owners, impact_audience
from consumer.query.session import reading
from consumer.query.summaries import job_summary, reader_summary
from consumer.query.unchecked import unchecked_caveats
from consumer.query.unknowns import Unknowns
from consumer.query.verdict import basis_of, summary_of, verdict_of
from consumer.settings import Settings
from consumer.store import annotations as stored_annotations
from consumer.store import recorded
from consumer.store.working_set import WorkingSet
from lineage_core.analysis import Analysis
from lineage_core.graph.impact import Assessment, BadChange, JobImpact, ReaderImpact, Unchecked, assess
from lineage_core.graph.impact.leaks import Restriction
from lineage_core.graph.state.store import Store
from lineage_core.model.events import Event
from lineage_core.model.names import column_id
from lineage_core.model.options import Options
from lineage_core.model.records import DEFINITIONS
from lineage_core.model.states import ACTIVE_WITHIN, Period, State
from lineage_core.report.rows import iso_time
from lineage_core.syntax.migration_text import as_run


def change_of(sql: str, database: str) -> Event:
    return Event(sql=as_run(sql), time=0, key="", database=database, logged=False)


def impact(
    driver: neo4j.Driver,
    settings: Settings,
    changes: str | Sequence[Event | Unchecked],
    database: str = "db",
    *,
    active_within: int = ACTIVE_WITHIN,
    timeout: float | None = None,
    rules: Rules | None = None,
) -> ImpactAnswer:
    """Judge a change against the graph in Neo4j, which is only read. Raises UserError if it cannot be applied.

    `rules` stand in for the graph's own annotations.
    """
    events = [change_of(changes, database)] if isinstance(changes, str) else changes
    with reading(driver, settings.neo4j_database, timeout) as read:
        options = recorded.options_for(read.tx, settings)
        matcher = StoredMatcher(read.tx)
        annotations = stored_annotations.load(read.tx) if rules is None else matcher.bound(rules)
        store = WorkingSet(read.tx, with_edges=False)
        return _answer(store, options, StoredCoverage(read), events, active_within, annotations, matcher)


def impact_on_files(
    analysis: Analysis,
    options: Options,
    changes: Sequence[Event | Unchecked],
    active_within: int = ACTIVE_WITHIN,
    rules: Rules | None = None,
) -> ImpactAnswer:
    matcher = MemoryMatcher(analysis.store, options.default_catalog_name)
    annotations = matcher.bound(rules or Rules())
    return _answer(analysis.store, options, FileCoverage(analysis), changes, active_within, annotations, matcher)


def _answer(
    store: Store,
    options: Options,
    coverage: Coverage,
    changes: Sequence[Event | Unchecked],
    active_within: int,
    annotations: Annotations,
    matcher: Matcher,
) -> ImpactAnswer:
    period = Period(coverage.newest_time() or 0, active_within)
    restricted = (tag for tag in annotations.tags.values() if tag.is_restricted)
    restrictions = [Restriction(tag, tagged_columns(matcher, tag), matcher.holders()) for tag in restricted]
    events = [one for one in changes if isinstance(one, Event)]
    try:
        found = assess(store, options, coverage.queries, events, period, restrictions)
    except BadChange as error:
        raise UserError(str(error)) from None
    found.unchecked.extend(one for one in changes if isinstance(one, Unchecked))
    findings = _findings(found, _caveats(found, store, coverage, period))
    findings = {**findings, **_audience(findings, found, store, annotations)}
    periods = coverage.queries.watched() if coverage.queries else []
    watched = max(((iso_time(start), iso_time(end)) for start, end in periods), default=None)
    basis = basis_of(found.jobs_checked, found.queries_checked, watched)
    changed = [
        Changed(table=table, columns=None if names is None else sorted(column_id(table, name) for name in names))
        for table, names in found.changed.items()
    ]
    verdict, summary = verdict_of(findings), summary_of(findings)
    return {"verdict": verdict, "summary": summary, "basis": basis, **findings, "changed": changed}


def _findings(found: Assessment, caveats: list[Caveat]) -> ImpactFindings:
    readers = [_reader(one) for one in sorted(found.readers, key=_is_occasional)]
    return {
        "refused": [{"statement": statement, "reason": reason} for statement, reason in found.refused],
        "breaks": _jobs(found.breaks, found.states),
        "hazards": [
            Hazard(kind=kind, table=table, column=column and column_id(table, column), job=job, reason=reason)
            for kind, table, column, job, reason in found.hazards
        ],
        "ends": _jobs(found.ends, found.states),
        "redefined": [
            Redefinition(table=table, column=column and column_id(table, column), before=before, after=after)
            for table, column, before, after in found.redefined
        ],
        "affected": list(found.affected),
        "readers": sorted(readers, key=lambda reader: (not reader["breaks"], reader["dormant"])),
        "notify": [],
        "caveats": caveats,
    }


def _audience(findings: ImpactFindings, found: Assessment, store: Store, annotations: Annotations) -> Audience:
    owners = Owners(annotations)
    owners.expose([*found.changed, *(one.table for one in found.redefined)])
    store.prefetch(found.affected, found.affected)
    jobs = [one.job for one in (*found.breaks, *found.ends)]
    jobs += [job for table in found.affected for job in store.incoming(table).current_jobs()]
    return impact_audience(owners, findings, {job.id: job.owner for job in jobs})


def _is_occasional(impact: ReaderImpact) -> tuple[bool, bool]:
    """Sort dashboards before people, and those who keep querying before those who asked once."""
    return impact.reader.key.app is None, impact.reader.runs.total == 1


def _ran_once(impact: JobImpact) -> bool:
    job = impact.job
    return job.logged and job.runs == 1 and job.name is None and job.kind not in DEFINITIONS


def _jobs(impacts: Sequence[JobImpact], states: Mapping[str, State]) -> list[ImpactedJob]:
    jobs: list[ImpactedJob] = [
        {
            **job_summary(job, target),
            "reason": reason,
            "state": states[job.id].value,
            "dormant": states[job.id] is not State.ACTIVE,
        }
        for target, job, reason in sorted(impacts, key=_ran_once)
    ]
    return sorted(jobs, key=lambda job: job["dormant"])


def _reader(impact: ReaderImpact) -> ImpactedReader:
    return {
        **reader_summary(impact.reader.key, impact.last_seen),
        "breaks": impact.breaks,
        "reason": impact.reason,
        "state": impact.state.value,
        "dormant": impact.state is not State.ACTIVE,
    }


def _caveats(found: Assessment, store: Store, coverage: Coverage, period: Period) -> list[Caveat]:
    caveats = unchecked_caveats(found.unchecked)
    if tables := sorted(found.tables):
        unknowns = Unknowns(store, coverage, period)
        caveats += log_caveats(coverage, tables, named(tables))
        caveats += job_caveats(coverage, tables, "reads", "writes", will_run=unknowns.will_run)
        caveats += unknowns.of_change(found.changed)
        caveats += watch_caveats(coverage, named(tables), period.since) + query_caveats(coverage, tables, period.since)
    return caveats
