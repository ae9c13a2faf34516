"""From records to their JSON."""

from typing import Any

import msgspec
import orjson
from msgspec.structs import astuple

from consumer.store.codec.keys import (
    ADDED,
    JOB_FACTS,
    JOB_LINEAGE,
    JOB_RUNS,
    JOB_VERSION,
    LAYOUT,
    LISTS,
    TABLE_FACTS,
    TABLE_RUNS,
    TABLE_VERSION,
    Keys,
    usual_form,
)
from lineage_core.model.contents import (
    Contents,
    Copy,
    contents_to_json,
    copy_to_json,
)
from lineage_core.model.job_lineage import JobLineage
from lineage_core.model.layout import TableLayout
from lineage_core.model.lineage import KIND_NAMES, ColumnSpec, Dataflow, Derivation, Origin
from lineage_core.model.records import Job, Overruled, Table
from lineage_core.model.versions import JobVersion, Stamp, TableVersion

_REQUIRED = object()


def table_runs(table: Table) -> str:
    return _json(_fields(table, TABLE_RUNS))


def table_facts(table: Table) -> str:
    return _json(_fields(table, TABLE_FACTS))


def job_runs(job: Job) -> str:
    return _json(_fields(job, JOB_RUNS) | job.stats.to_json())


def job_facts(job: Job) -> str:
    return _json(_fields(job, JOB_FACTS))


def version_data(version: TableVersion | JobVersion) -> str:
    return _json(_fields(version, JOB_VERSION if isinstance(version, JobVersion) else TABLE_VERSION))


def _fields(record: object, keys: Keys) -> dict[str, Any]:
    defaults = keys.defaults
    return {
        key: value
        for key, attribute in keys.attributes.items()
        if (value := getattr(record, attribute)) != defaults.get(key, _REQUIRED)
    }


def _json(value: object) -> str:
    return orjson.dumps(value, default=_plain, option=orjson.OPT_PASSTHROUGH_DATACLASS).decode()


def _plain(value: object) -> object:
    if type(value) in LISTS and isinstance(value, (tuple, Stamp)):
        values = list(astuple(value) if isinstance(value, Stamp) else value)
        length, defaults = ADDED.get(type(value), (len(values), []))
        if isinstance(value, ColumnSpec) and not value.unplaced:
            values, defaults = values[:-1], defaults[:-1]
        return values[:length] if values[length:] == defaults else values
    if isinstance(value, frozenset):
        return sorted(value)
    if isinstance(value, Contents):
        return contents_to_json(value)
    if isinstance(value, Copy):
        return copy_to_json(value)
    if isinstance(value, TableLayout):
        return msgspec.to_builtins(_fields(value, LAYOUT))
    if isinstance(value, Overruled):
        job = value.job
        return [version_data(value.version), job and [job.id, job_facts(job), job_runs(job)]]
    if isinstance(value, JobLineage):
        return _fields(value, JOB_LINEAGE)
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
    if step.form is not usual_form(step.kind):
        return [*values, sorted(step.via_columns), step.form.value]
    return [*values, sorted(step.via_columns)] if step.via_columns else values
