"""The answers of `unused` and `status` for people: a verdict, and then the lists behind it."""

from collections.abc import Mapping
from typing import NamedTuple

from consumer.query.answers import (
    Cause,
    Freshness,
    ReaderSummary,
    StatusAnswer,
    TroubledJob,
    UnusedAnswer,
    UnusedColumn,
    UnusedTable,
)
from consumer.render.markdown import markdown
from consumer.render.phrases import (
    audience_section,
    caveat_section,
    cost_phrase,
    explained,
    job_phrase,
    owners_phrase,
    reader_phrase,
    section,
    with_details,
)
from consumer.render.tree import Branch, forest
from consumer.text import counted, listed, printable_json, short_name, short_time, spoken


class Outline(NamedTuple):
    verdict: str
    sections: list[Branch]


def render_answer(answer: Mapping[str, object], outline: Outline, format: str) -> str:
    if format == "json":
        return printable_json(answer, indent=2) + "\n"
    if format == "markdown":
        return markdown(*outline)
    return forest([Branch(outline.verdict), *outline.sections])


def unused_outline(answer: UnusedAnswer) -> Outline:
    found = listed({"table": answer["table_count"], "column": answer["column_count"]})
    if not answer["watched"] or answer["since"] is None:
        verdict = "Nothing can be called unused: queries were not watched over the whole period."
    elif not found:
        verdict = f"Nothing unused was found since {short_time(answer['since'])}."
    else:
        reader = "known reader" if answer["caveats"] else "reader"
        verdict = f"No {reader} has needed {found} since {short_time(answer['since'])}."
        if total := cost_phrase(answer["total"]):
            verdict = f"Unused tables cost {total}. {verdict}"
    return Outline(
        verdict,
        [
            *section("Tables and views, leaves first", map(_unused_table, answer["tables"])),
            *section("Columns of tables that are in use", map(_unused_column, answer["columns"])),
            *caveat_section(answer["caveats"]),
            *audience_section(answer),
        ],
    )


def _unused_table(table: UnusedTable) -> Branch:
    lines = [cost_phrase(table), _last_read(table["last_reader"])]
    lines += [f"drop {', '.join(map(short_name, table['read_by']))} first"] if table["read_by"] else []
    lines += [f"can stop: {job_phrase(job)}" for job in table["jobs"] if job["kind"] != "view"]
    details = ["view" if table["kind"] == "view" else _written(table["written_at"]), owners_phrase(table)]
    return explained(with_details(short_name(table["id"]), details), *lines)


def _unused_column(column: UnusedColumn) -> Branch:
    lines = [_last_read(column["last_reader"])] if column["last_reader"] else []
    return explained(
        short_name(column["id"]), *lines, *(f"change first: {job_phrase(job)}" for job in column["used_by"])
    )


def _last_read(reader: ReaderSummary | None) -> str:
    return f"last read by {reader_phrase(reader)}" if reader else "no query seen"


def status_outline(answer: StatusAnswer) -> Outline:
    table = answer["table"]
    overdue = [one for one in answer["overdue"] if table is None or one["id"] != table["id"]]
    missing = (f"{short_name(one['table'])} ({counted(one['jobs'], 'job')})" for one in answer["missing_schemas"])
    as_of = f" The newest event in the graph is from {short_time(answer['as_of'])}." if answer["as_of"] else ""
    share = f" ({answer['resolved_jobs'] * 100 // answer['jobs']}%)" if answer["jobs"] else ""
    return Outline(
        _table_verdict(table) if table else _status_verdict(answer),
        [
            *([Branch("Why", _cause(table["cause"]))] if table and table["cause"] else []),
            *section("Broken jobs", map(_troubled, answer["broken"])),
            *section("Failing jobs", map(_troubled, answer["failing"])),
            *section("Overdue tables", (Branch(_freshness(one), _cause(one["cause"])) for one in overdue)),
            Branch(f"Fully resolved: {answer['resolved_jobs']:,} of {counted(answer['jobs'], 'job')}{share}.{as_of}"),
            *section("Missing schemas that would repair most", map(Branch, missing)),
            *caveat_section(answer["caveats"]),
            *audience_section(answer),
        ],
    )


def _status_verdict(answer: StatusAnswer) -> str:
    jobs = {"broken job": answer["broken_count"], "failing job": answer["failing_count"]}
    if found := listed({**jobs, "overdue table": answer["overdue_count"]}):
        return f"Found {found}."
    if answer["caveats"]:
        return f"No trouble was found, but the answer has {counted(len(answer['caveats']), 'caveat')}."
    return "No job is broken or failing, and no table is overdue."


def _table_verdict(table: Freshness) -> str:
    if table["overdue"]:
        state = "Overdue"
    elif table["cause"]:
        state = "May be stale"
    else:
        state = "On time" if table["usual_interval_seconds"] else "No usual interval is known"
    return f"{state}: {_freshness(table)}."


def _freshness(table: Freshness) -> str:
    written = _written(table["written_at"])
    if interval := table["usual_interval_seconds"]:
        written += f", usually every {spoken(interval * 1000).removeprefix('1 ')}"
    return with_details(
        short_name(table["id"]), [written, "dormant" if table["dormant"] else None, owners_phrase(table)]
    )


def _written(time: str | None) -> str:
    return f"last written {short_time(time)}" if time else "no write seen"


def _cause(cause: Cause | None) -> list[Branch]:
    if cause is None:
        return []
    path = [Branch(" ← ".join(map(short_name, cause["path"])))] if len(cause["path"]) > 1 else []
    if cause["job"] is None:
        return [*path, Branch(f"no job has written {short_name(cause['path'][-1])}, and none has failed")]
    return [*path, _troubled(cause["job"])]


def _troubled(job: TroubledJob) -> Branch:
    lines = [f"broken since {short_time(job['since'])}: {job['reason']}"] if job["state"] == "broken" else []
    if job["state"] == "failing":
        lines.append(f"failed {short_time(job['since'])}: {job['reason']}")
    elif job["last_error"]:
        lines.append(f"last error: {job['last_error']}")
    return explained(job_phrase(job), *lines)
