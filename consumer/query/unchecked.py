"""The parts of a change that could not be checked, as caveats."""

from collections import defaultdict
from collections.abc import Iterable

from consumer.query.answers import Caveat
from consumer.query.caveats import all_named
from consumer.text import short_name
from lineage_core.graph.impact import Reason, Unchecked

_IF_REMADE = "If the CREATE TABLE … AS of {table} runs again"
_WORDS = {
    Reason.ASSUMED_MEND: "A statement of the change is taken to replace the job that writes {table}. If not: {detail}.",
    Reason.BROKEN_ALREADY: "A job that writes {table} is broken already. After the change also: {detail}.",
    Reason.DATED_PARTITION: "A job names a dated partition of {table}, and breaks if that is still {detail}.",
    Reason.DBT_HOOK: (
        "A hook of {detail} could not be checked, and may be new or edited. "
        "If it is neither, give the main branch's manifest with --applied."
    ),
    Reason.DBT_NOT_COMPILED: "The dbt manifest has no SQL for {detail}. Run `dbt compile` on the whole project.",
    Reason.DBT_TARGET: "The dbt manifest may not have been judged at production's tables: {detail}.",
    Reason.DROPPED_SOURCE: "A job that writes {table} reads a dropped table. If that is made again: {detail}.",
    Reason.DROPPED_TARGET: "{table} has been dropped. If its job still runs, as for a staging table: {detail}.",
    Reason.GLOBAL_SETTING: "What the change's SET GLOBAL {detail} does to jobs and readers was not checked.",
    Reason.INDEXED_COLUMN: "{table}.{detail} has or may have an index or bloom filter that its new type cannot have.",
    Reason.LOAD_FIELDS: "A {detail} writes {table}, and whether its data fits the new columns was not checked.",
    Reason.NOT_FOLLOWED: "The change's {detail} was not checked, nor what depends on it.",
    Reason.NOTHING_TO_DROP: "The change drops {table} if it exists, and the graph has no such table.",
    Reason.OPEN_TRANSACTION: "A statement that names {table} is in a transaction whose end has not been logged.",
    Reason.QUERIES_NOT_KEPT: (
        "Some recent queries of {table} are not kept, so they were not checked in full: they are very long, from "
        "before an upgrade, or past a reader's LINEAGE_MAX_QUERY_SHAPES."
    ),
    Reason.REMADE_BREAKS_JOB: _IF_REMADE + ", a job that writes {detail}.",
    Reason.REMADE_BREAKS_READER: _IF_REMADE + ", a reader breaks: {detail}.",
    Reason.ROUTINE_LOAD_REPLACED: "{table} is replaced, and its routine load may have to be created again.",
    Reason.STILL_REWRITING: "StarRocks refuses to alter {table} until an earlier file's MODIFY COLUMN has finished.",
    Reason.TEMPLATE: "A table is regularly made LIKE {table}, and what the change does to that was not checked.",
    Reason.UNKNOWN_DATABASE: "The graph knows no table in the database {detail}, and the change does not create it.",
    Reason.UNKNOWN_PROPERTY: "{detail} is not known as a property of {table}, and StarRocks may refuse it.",
    Reason.UNKNOWN_COLUMNS: "The columns of {table} are not known, so a `*` over it was not checked.",
    Reason.UNKNOWN_FUNCTION: "The function {detail} is not built in, and its CREATE FUNCTION was not seen.",
    Reason.UNKNOWN_LAYOUT: "Too little is known of the layout of {table} to tell whether StarRocks allows {detail}.",
    Reason.UNKNOWN_SOURCE: "{detail} reads {table}, which the graph does not know.",
    Reason.UNKNOWN_TYPE: "The change reaches {table}.{detail}, whose type could not be worked out.",
}
_REMEDIES = {
    **dict.fromkeys(
        (Reason.UNKNOWN_COLUMNS, Reason.UNKNOWN_LAYOUT, Reason.UNKNOWN_SOURCE), "Run `sync`, or `ingest` the DDL."
    ),
    Reason.INDEXED_COLUMN: "Drop that first. If there is none, `ingest` the table's DDL.",
    Reason.UNKNOWN_FUNCTION: "If it exists, `ingest` its CREATE FUNCTION.",
}
_SPELT_OUT = 3


def unchecked_caveats(found: Iterable[Unchecked]) -> list[Caveat]:
    """Give one caveat for each reason. Its `table` and `job` are those of its first case."""
    by_reason = defaultdict[Reason, list[Unchecked]](list)
    for one in found:
        by_reason[one.reason].append(one)
    return [
        {
            "code": "types_not_checked" if reason is Reason.UNKNOWN_TYPE else "not_checked",
            "message": _message(cases),
            "reason": reason.value,
            "table": cases[0].table,
            "job": cases[0].job,
        }
        for reason, cases in by_reason.items()
    ]


def _message(cases: list[Unchecked]) -> str:
    worded = {_WORDS[one.reason].format(table=short_name(one.table or ""), detail=one.detail): one for one in cases}
    sentences, rest = list(worded)[:_SPELT_OUT], list(worded.values())[_SPELT_OUT:]
    if rest:
        sentences.append(f"The same holds for {all_named(one.table or one.detail for one in rest)}.")
    remedy = _REMEDIES.get(cases[0].reason)
    return " ".join([*sentences, remedy] if remedy else sentences)
