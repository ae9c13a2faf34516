"""The graph's records as the JSON kept on bookkeeping nodes. This is part of the stored format.

What changes on every run is kept apart from what is large, so that a busy job rewrites little.
"""

from collections.abc import Iterable
from sys import intern
from typing import Any

import orjson

from lineage_core.graph.records import Job, LooseColumn, Table
from lineage_core.graph.work import ColumnRename, Content, Recipe, Work
from lineage_core.lineage import ColumnSpec, Derivation, Kind, Lineage, Origin, Schema
from lineage_core.names import TableName
from lineage_core.problems import Code, Problem
from lineage_core.resolution.effects import Session

TABLE_RUNS = ("written_at", "written", "replaced", "emptied", "defined", "defined_by")
TABLE_FACTS = (
    "kind",
    "scratch",
    "tombstone",
    "created",
    "dropped_at",
    "dropped_with_database",
    "moved",
    "renamed_to",
    "expires_at",
    "reshaped",
    "altered_unseen",
)
JOB_RUNS = ("last_seen", "user", "query_id", "rivals_since")
JOB_FACTS = (
    "signature",
    "kind",
    "sql",
    "first_seen",
    "logged",
    "dbt_node",
    "label",
    "handle",
    "retired_at",
    "recoverable",
)
KINDS = {kind.name.lower(): kind for kind in Kind}
_KIND_NAMES = {kind: name for name, kind in KINDS.items()}
_NO_NAMES: frozenset[str] = frozenset()


def table_runs(table: Table) -> str:
    return _json(_fields(table, TABLE_RUNS))


def table_facts(table: Table) -> str:
    return _json(
        {**_fields(table, TABLE_FACTS), "name": table.name, "schema": table.schema, "loose": table.loose_columns}
    )


def decode_table(key: str, facts: str, runs: str) -> Table:
    fields = orjson.loads(facts) | orjson.loads(runs)
    name, schema, loose = fields.pop("name"), fields.pop("schema"), fields.pop("loose")
    loose_columns = {column: LooseColumn(*values) for column, values in loose.items()}
    return Table(intern(key), TableName(*name), schema=_schema(schema), loose_columns=loose_columns, **fields)


def job_runs(job: Job) -> str:
    return _json(_fields(job, JOB_RUNS))


def job_facts(job: Job) -> str:
    return _json({**_fields(job, JOB_FACTS), "work": job.work})


def decode_job(job_id: str, facts: str, runs: str) -> Job:
    fields = orjson.loads(facts) | orjson.loads(runs)
    return Job(job_id, work=_work(fields.pop("work")), **fields)


def names(values: Iterable[str] | None) -> frozenset[str]:
    """Most of these sets are empty, and an empty one takes as much memory as an edge."""
    return frozenset(map(intern, values)) if values else _NO_NAMES


def _fields(record: object, wanted: tuple[str, ...]) -> dict[str, Any]:
    return {name: getattr(record, name) for name in wanted}


def _json(value: object) -> str:
    return orjson.dumps(value, default=_plain, option=orjson.OPT_PASSTHROUGH_DATACLASS).decode()


def _plain(value: object) -> object:
    if isinstance(value, tuple):
        return list(value)
    if isinstance(value, frozenset):
        return sorted(value)
    if isinstance(value, Work):
        return _fields(value, ("reads", "lineage", "flows", "problems", "missing", "recipe", "definition"))
    if isinstance(value, Lineage):
        columns = {
            target: [
                [*origin, _KIND_NAMES[kind], expression, guessed, sorted(via)]
                for origin, (kind, expression, guessed, via) in origins.items()
            ]
            for target, origins in value.columns.items()
        }
        influences = [[*origin, sorted(kinds)] for origin, kinds in value.influences.items()]
        return {"columns": columns, "influences": influences, **_fields(value, ("tables", "rows", "passes_on"))}
    raise TypeError(f"cannot store a {type(value).__name__}")


def _schema(columns: list[list[Any]] | None) -> Schema | None:
    if columns is None:
        return None
    return tuple(
        ColumnSpec(intern(name), type_ and intern(type_), key, counter, generated, tuple(inputs), tuple(tests), summed)
        for name, type_, key, counter, generated, inputs, tests, summed in columns
    )


def _work(data: dict[str, Any]) -> Work:
    return Work(
        tuple(map(intern, data["reads"])),
        _lineage(data["lineage"]),
        data["flows"],
        tuple(Problem(Code(code), message) for code, message in data["problems"]),
        tuple(TableName(*name) for name in data["missing"]),
        data["recipe"] and _recipe(*data["recipe"]),
        data["definition"] and _work(data["definition"]),
    )


def _lineage(data: dict[str, Any]) -> Lineage:
    return Lineage(
        {
            intern(target): {
                Origin(intern(table), intern(column)): Derivation(KINDS[kind], intern(expression), guessed, names(via))
                for table, column, kind, expression, guessed, via in origins
            }
            for target, origins in data["columns"].items()
        },
        {Origin(intern(table), intern(column)): names(kinds) for table, column, kinds in data["influences"]},
        {intern(table): names(via) for table, via in data["tables"].items()},
        names(data["rows"]),
        data["passes_on"],
    )


def _recipe(
    sql: str,
    session: list[str],
    place: int,
    target: str,
    schemas: dict[str, Any],
    scratch: dict[str, Any],
    views: dict[str, Any],
    renames: list[list[Any]],
) -> Recipe:
    return Recipe(
        sql,
        Session(*session),
        place,
        target,
        {key: _schema(columns) or () for key, columns in schemas.items()},
        _contents(scratch),
        _contents(views),
        tuple(ColumnRename(*rename) for rename in renames),
    )


def _contents(data: dict[str, Any]) -> dict[str, Content]:
    return {key: Content(_schema(schema), tuple(map(_work, works))) for key, (schema, works) in data.items()}
