"""The graph's records as the JSON kept on bookkeeping nodes. This is part of the stored format.

What changes on every run is kept apart from what is large, so that a busy job rewrites little.
What format 2 added is left out while it has its default, so a record that uses none of it is stored as in format 1.
"""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import starmap
from sys import intern
from typing import Any, TypeVar

import orjson

from consumer.store.layouts import decode_layout, encode_layout
from lineage_core.model.contents import (
    NO_CONTENTS,
    Contents,
    Copy,
    contents_from_json,
    contents_to_json,
    copy_from_json,
    copy_to_json,
)
from lineage_core.model.effects import Session
from lineage_core.model.job_lineage import ColumnRename, InlinedTable, JobLineage, ResolutionInputs, StoredStatement
from lineage_core.model.layout import TableLayout
from lineage_core.model.lineage import ColumnSpec, Dataflow, Derivation, Form, Kind, Origin, Schema
from lineage_core.model.names import TableName
from lineage_core.model.problems import Code, Problem
from lineage_core.model.records import BeforeDrop, Job, OffSchemaColumn, Overruled, Table
from lineage_core.model.runs import RunStats
from lineage_core.model.versions import JobVersion, Stamp, TableVersion

# Each map leads from a stored key, which never changes, to the attribute that holds its value.
TABLE_RUNS = {
    "written_at": "written_at",
    "written": "written_rank",
    "replaced": "replaced_rank",
    "emptied": "emptied_rank",
    "defined": "defined_rank",
    "defined_by": "defined_by",
    "refilled": "refilled_rank",
    "last_absence": "last_absence",
    "contents": "contents",
    "bytes": "bytes",
}
TABLE_FACTS = {
    "kind": "kind",
    "scratch": "scratch",
    "tombstone": "tombstone",
    "created": "created",
    "dropped_at": "dropped_at",
    "dropped_with_database": "dropped_with_database",
    "moved": "moved",
    "renamed_to": "renamed_to",
    "expires_at": "expires_at",
    "reshaped": "reshaped_rank",
    "altered_unseen": "altered_unseen",
    "name": "name",
    "schema": "schema",
    "loose": "off_schema_columns",
    "comment": "comment",
    "layout": "layout",
    "first_defined": "first_defined",
    "before_drop": "before_drop",
    "heirs": "heirs",
    "has_late_note": "has_late_note",
    "guess_rank": "guess_rank",
    "overruled": "overruled",
    "earlier_readers": "earlier_readers",
    "copies": "copies",
    "began": "began",
    "dropped_by": "dropped_by",
    "guessed": "guessed",
}
JOB_RUNS = {
    "last_seen": "last_seen",
    "user": "user",
    "query_id": "query_id",
    "rivals_since": "rivals_since",
    "submitted": "submitted",
    "is_late": "is_late",
    "replaces": "replaces",
    "failures": "failures",
    "last_failed_at": "last_failed_at",
    "last_error": "last_error",
}
JOB_FACTS = {
    "signature": "signature",
    "kind": "kind",
    "sql": "sql",
    "first_seen": "first_seen",
    "logged": "logged",
    "dbt_node": "dbt_node",
    "label": "label",
    "owner": "owner",
    "handle": "handle",
    "retired_at": "retired_at",
    "recoverable": "recoverable",
    "work": "lineage",
    "broken_at": "broken_at",
    "broken_reason": "broken_reason",
    "began": "began",
    "is_stopped": "is_stopped",
    "outlived_stop": "outlived_stop",
    "outlived_drop": "outlived_drop",
    "inherited_gap": "inherited_gap",
}
_VERSIONS: dict[type, dict[str, str]] = {
    TableVersion: {
        key: key for key in ("began", "kind", "schema", "definition", "signature", "renamed_to", "guessed", "layout")
    },
    JobVersion: {key: key for key in ("job_id", "kind", "name", "sql", "replaces", "lineage", "began", "until")},
}
_JOB_LINEAGE = {
    "reads": "reads",
    "lineage": "dataflow",
    "flows": "flows",
    "problems": "problems",
    "missing": "missing",
    "recipe": "inputs",
    "definition": "definition",
    "uses": "uses",
    "statements": "statements",
    "earlier_fillings": "earlier_fillings",
    "tolerated": "tolerated",
}
# The keys that format 1 lacks, with the value that their absence stands for.
_DEFAULTS: dict[str, object] = {
    "comment": None,
    "layout": None,
    "first_defined": 0,
    "before_drop": None,
    "heirs": (),
    "has_late_note": False,
    "guess_rank": 0,
    "overruled": None,
    "refilled": 0,
    "earlier_readers": (),
    "earlier_fillings": {},
    "submitted": False,
    "replaces": False,
    "last_absence": None,
    "copies": {},
    "contents": NO_CONTENTS,
    "bytes": None,
    "owner": None,
    "is_stopped": False,
    "outlived_stop": False,
    "outlived_drop": False,
    "inherited_gap": None,
    "failures": 0,
    "last_failed_at": None,
    "last_error": None,
    "broken_at": None,
    "broken_reason": None,
    "is_late": False,
    "uses": frozenset(),
    "tolerated": frozenset(),
    "statements": (),
    "began": None,
    "dropped_by": None,
    "guessed": False,
}
_REQUIRED = object()
# These are stored as lists, in this order.
_LISTS: dict[type, tuple[str, ...]] = {
    TableName: ("id", "catalog", "database", "name"),
    ColumnSpec: (
        "name",
        "type",
        "key",
        "auto_increment",
        "generated",
        "inputs",
        "conditions",
        "aggregated",
        "comment",
        "unplaced",
    ),
    OffSchemaColumn: ("type", "dropped_at", "guessed", "renamed_to"),
    Problem: ("code", "message"),
    ResolutionInputs: (
        "sql",
        "session",
        "place",
        "target",
        "schemas",
        "scratch",
        "views",
        "renames",
        "provisional",
        "original",
        "gave",
    ),
    Session: ("catalog", "database", "dialect", "group_by_alias"),
    InlinedTable: ("schema", "lineages"),
    ColumnRename: ("table", "old", "new"),
    BeforeDrop: ("dropped_at", "defined_rank", "replaced_rank"),
    Stamp: ("time", "logged", "user", "query_id", "verb", "columns", "made_from", "statement"),
    Origin: ("table", "column"),
    StoredStatement: ("sql", "session", "place", "target", "scratch_schemas"),
}
# For the lists that format 2 made longer: their length in format 1, and the defaults of the rest.
_ADDED: dict[type, tuple[int, list[object]]] = {
    Stamp: (4, ["", (), (), None]),
    Session: (2, ["starrocks", False]),
    ColumnSpec: (8, [None, False]),
    ResolutionInputs: (8, [False, None, ()]),
}
KINDS = {
    "conditional": Kind.CONDITIONAL,
    "identity": Kind.IDENTITY,
    "transformation": Kind.TRANSFORMATION,
    "aggregation": Kind.AGGREGATION,
}
KIND_NAMES = {kind: name for name, kind in KINDS.items()}
_SHARED = 4096
"""How many columns are remembered while decoding. The records that are loaded together have many in common."""
_NO_NAMES: frozenset[str] = frozenset()
_Record = TypeVar("_Record")


def table_runs(table: Table) -> str:
    return _json(_fields(table, TABLE_RUNS))


def table_facts(table: Table) -> str:
    return _json(_fields(table, TABLE_FACTS))


def decode_table(key: str, facts: str, runs: str) -> Table:
    data = orjson.loads(facts) | orjson.loads(runs)
    data["name"], data["schema"] = _record(TableName, data["name"]), _schema(data["schema"])
    data["loose"] = {column: _record(OffSchemaColumn, values) for column, values in data["loose"].items()}
    if overruled := data.get("overruled"):
        version, job = overruled
        data["overruled"] = Overruled(decode_table_version(version), job and decode_job(*job))
    if before_drop := data.get("before_drop"):
        data["before_drop"] = _record(BeforeDrop, before_drop)
    data["heirs"] = tuple(data.get("heirs", ()))
    if absence := data.get("last_absence"):
        data["last_absence"] = tuple(absence)
    data["earlier_readers"] = tuple(data.get("earlier_readers", ()))
    data["began"], data["dropped_by"] = _stamp(data.get("began")), _stamp(data.get("dropped_by"))
    data["layout"] = decode_layout(data.get("layout"))
    if "contents" in data:
        data["copies"] = {name: copy_from_json(copy) for name, copy in data.get("copies", {}).items()}
        data["contents"] = contents_from_json(data["contents"])
    return Table(intern(key), **_attributes(data, TABLE_FACTS | TABLE_RUNS))


def job_runs(job: Job) -> str:
    return _json(_fields(job, JOB_RUNS) | job.stats.to_json())


def job_facts(job: Job) -> str:
    return _json(_fields(job, JOB_FACTS))


def decode_job(job_id: str, facts: str, runs: str, days: str | None = None) -> Job:
    """Without `days`, the record's property of that name, the job lacks its earlier days and must not be stored."""
    data = orjson.loads(facts) | orjson.loads(runs)
    data["work"], stats = _job_lineage(data["work"]), RunStats.from_json(data, days or "")
    data["began"] = _stamp(data.get("began"))
    return Job(job_id, stats=stats, **_attributes(data, JOB_FACTS | JOB_RUNS))


def version_data(version: TableVersion | JobVersion) -> str:
    return _json(_fields(version, _VERSIONS[type(version)]))


def decode_table_version(text: str) -> TableVersion:
    data = orjson.loads(text)
    data["began"], data["schema"] = _stamp(data["began"]), _schema(data["schema"])
    data["definition"] = data["definition"] and _job_lineage(data["definition"])
    data["layout"] = decode_layout(data.get("layout"))
    return TableVersion(**data)


def decode_job_version(text: str) -> JobVersion:
    data = {"replaces": False} | orjson.loads(text)
    data["began"], data["lineage"] = _stamp(data["began"]), _job_lineage(data["lineage"])
    return JobVersion(**data)


def names(values: Iterable[str] | None) -> frozenset[str]:
    """Most of these sets are empty, and an empty one takes as much memory as an edge."""
    return frozenset(map(intern, values)) if values else _NO_NAMES


def _fields(record: object, keys: Mapping[str, str]) -> dict[str, Any]:
    return {
        key: value
        for key, attribute in keys.items()
        if (value := getattr(record, attribute)) != _DEFAULTS.get(key, _REQUIRED)
    }


def _attributes(data: Mapping[str, Any], keys: Mapping[str, str]) -> dict[str, Any]:
    return {keys[key]: value for key, value in data.items() if key in keys}


def _record(sort: type[_Record], values: Iterable[Any]) -> _Record:
    """A list written by an earlier format may be shorter; the fields it lacks take their defaults."""
    return sort(**dict(zip(_LISTS[sort], values, strict=False)))


def _json(value: object) -> str:
    return orjson.dumps(value, default=_plain, option=orjson.OPT_PASSTHROUGH_DATACLASS).decode()


def _plain(value: object) -> object:
    if attributes := _LISTS.get(type(value)):
        values = [getattr(value, attribute) for attribute in attributes]
        length, defaults = _ADDED.get(type(value), (len(values), []))
        if type(value) is ColumnSpec and not value.unplaced:
            values, defaults = values[:-1], defaults[:-1]
        return values[:length] if values[length:] == defaults else values
    if isinstance(value, frozenset):
        return sorted(value)
    if isinstance(value, Contents):
        return contents_to_json(value)
    if isinstance(value, Copy):
        return copy_to_json(value)
    if isinstance(value, TableLayout):
        return encode_layout(value)
    if isinstance(value, Overruled):
        job = value.job
        return [version_data(value.version), job and [job.id, job_facts(job), job_runs(job)]]
    if isinstance(value, JobLineage):
        return _fields(value, _JOB_LINEAGE)
    if isinstance(value, Dataflow):
        columns = {
            target: [_derivation_values(origin, step) for origin, step in origins.items()]
            for target, origins in value.columns.items()
        }
        influences = [[origin.table, origin.column, sorted(kinds)] for origin, kinds in value.influences.items()]
        return {
            "columns": columns,
            "influences": influences,
            "tables": value.tables,
            "rows": value.rows,
            "passes_on": value.passes_on,
            **({"formulas": value.formulas} if value.formulas else {}),
            **({"compared": value.compared} if value.compared else {}),
        }
    raise TypeError(f"cannot store a {type(value).__name__}")


def _derivation_values(origin: Origin, step: Derivation) -> list[object]:
    values = [origin.table, origin.column, KIND_NAMES[step.kind], step.expression, step.guessed, sorted(step.via)]
    if step.form is not _usual_form(step.kind):
        return [*values, sorted(step.via_columns), step.form.value]
    return [*values, sorted(step.via_columns)] if step.via_columns else values


def _derivation(
    kind: str, expression: str, guessed: bool, via: list[str], columns: Iterable[str] = (), form: int = 0
) -> Derivation:
    shown = Form(form) if form else _usual_form(KINDS[kind])
    return Derivation(KINDS[kind], intern(expression), guessed, names(via), names(columns), shown)


def _usual_form(kind: Kind) -> Form:
    return Form.COUNTED if kind is Kind.CONDITIONAL else Form.CLEAR


def _stamp(values: list[Any] | None) -> Stamp | None:
    if values is None:
        return None
    stamp = _record(Stamp, values)
    return stamp._replace(
        columns=tuple((old, new) for old, new in stamp.columns),
        made_from=tuple(stamp.made_from),
        statement=stamp.statement and _statement(*values[7]),
    )


def _schema(columns: list[list[Any]] | None) -> Schema | None:
    if columns is None:
        return None
    return tuple([_column(*values[:5], tuple(values[5]), tuple(values[6]), *values[7:]) for values in columns])


@lru_cache(maxsize=_SHARED)
def _column(name: str, type_: str | None, *rest: object) -> ColumnSpec:
    return _record(ColumnSpec, (intern(name), type_ and intern(type_), *rest))


@lru_cache(maxsize=_SHARED)
def _origin(table: str, column: str) -> Origin:
    return Origin(intern(table), intern(column))


def _job_lineage(data: dict[str, Any]) -> JobLineage:
    return JobLineage(
        tuple(map(intern, data["reads"])),
        _dataflow(data["lineage"]),
        data["flows"],
        tuple(_record(Problem, (Code(code), message)) for code, message in data["problems"]),
        tuple(_record(TableName, name) for name in data["missing"]),
        data["recipe"] and _inputs(*data["recipe"]),
        data["definition"] and _job_lineage(data["definition"]),
        frozenset(starmap(_origin, data.get("uses", ()))),
        tuple(_statement(*values) for values in data.get("statements", ())),
        {key: _job_lineage(received) for key, received in data.get("earlier_fillings", {}).items()},
        frozenset(data.get("tolerated", ())),
    )


def _statement(sql: str, session: list[Any], place: int, target: str, schemas: dict[str, Any]) -> StoredStatement:
    scratch_schemas = {key: _schema(columns) for key, columns in schemas.items()}
    return StoredStatement(sql, _record(Session, session), place, intern(target), scratch_schemas)


def _dataflow(data: dict[str, Any]) -> Dataflow:
    return Dataflow(
        {
            intern(target): {_origin(table, column): _derivation(*values) for table, column, *values in origins}
            for target, origins in data["columns"].items()
        },
        {_origin(table, column): names(kinds) for table, column, kinds in data["influences"]},
        {intern(table): names(via) for table, via in data["tables"].items()},
        names(data["rows"]),
        data["passes_on"],
        data.get("formulas", {}),
        frozenset(starmap(_origin, data.get("compared", ()))),
    )


def _inputs(
    sql: str,
    session: list[str],
    place: int,
    target: str,
    schemas: dict[str, Any],
    scratch: dict[str, Any],
    views: dict[str, Any],
    renames: list[list[Any]],
    provisional: bool = False,
    original: dict[str, Any] | list[str] | None = None,
    gave: Iterable[str] = (),
) -> ResolutionInputs:
    return ResolutionInputs(
        sql=sql,
        session=_record(Session, session),
        place=place,
        target=target,
        schemas={key: _schema(columns) or () for key, columns in schemas.items()},
        scratch=_inlined_tables(scratch),
        views=_inlined_tables(views),
        renames=tuple(_record(ColumnRename, rename) for rename in renames),
        provisional=provisional,
        original=_job_lineage(original) if isinstance(original, dict) else None,  # format 2 has a list here
        gave=tuple(gave),
    )


def _inlined_tables(data: dict[str, Any]) -> dict[str, InlinedTable]:
    return {
        key: _record(InlinedTable, (_schema(schema), tuple(map(_job_lineage, lineages))))
        for key, (schema, lineages) in data.items()
    }
