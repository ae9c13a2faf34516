"""The stored name or place of each field of a record, and the defaults that are left out."""

from lineage_core.model.contents import (
    NO_CONTENTS,
)
from lineage_core.model.effects import Session
from lineage_core.model.job_lineage import ColumnRename, InlinedTable, ResolutionInputs, StoredStatement
from lineage_core.model.lineage import ColumnSpec, Form, Kind, Origin
from lineage_core.model.names import TableName
from lineage_core.model.problems import Problem
from lineage_core.model.records import BeforeDrop, OffSchemaColumn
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
VERSIONS: dict[type, dict[str, str]] = {
    TableVersion: {
        key: key for key in ("began", "kind", "schema", "definition", "signature", "renamed_to", "guessed", "layout")
    },
    JobVersion: {key: key for key in ("job_id", "kind", "name", "sql", "replaces", "lineage", "began", "until")},
}
JOB_LINEAGE = {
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
DEFAULTS: dict[str, object] = {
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
# These are stored as lists, in this order.
LISTS: dict[type, tuple[str, ...]] = {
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
ADDED: dict[type, tuple[int, list[object]]] = {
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


def usual_form(kind: Kind) -> Form:
    """Return the form of a derivation that has none stored."""
    return Form.COUNTED if kind is Kind.CONDITIONAL else Form.CLEAR
