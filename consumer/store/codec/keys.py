"""The stored name or place of each field of a record, and the defaults that are left out."""

from lineage_core.model.effects import Session
from lineage_core.model.job_lineage import ColumnRename, InlinedTable, JobLineage, ResolutionInputs, StoredStatement
from lineage_core.model.layout import TableLayout
from lineage_core.model.lineage import ColumnSpec, Form, Kind, Origin
from lineage_core.model.names import TableName
from lineage_core.model.problems import Problem
from lineage_core.model.records import Baseline, BeforeDrop, Job, OffSchemaColumn, Table
from lineage_core.model.versions import Stamp, TableVersion


class Keys:
    """The keys of one JSON object, which never change. Each is its attribute's name, unless it is among `renamed`.

    An `optional` key is left out while it has the value that it has in the `blank` record. Every new key is optional.
    """

    def __init__(self, blank: object, required: str, optional: str, /, **renamed: str) -> None:
        self.attributes = {key: renamed.get(key, key) for key in (*required.split(), *optional.split())}
        self.defaults = {key: getattr(blank, self.attributes[key]) for key in optional.split()}


_LINEAGE = JobLineage(())
_TABLE = Table("", TableName("", "", "", ""))
_JOB = Job(id="", signature="", kind="", sql="", first_seen=0, last_seen=0, logged=False, lineage=_LINEAGE)

TABLE_RUNS = Keys(
    _TABLE,
    "written_at written replaced emptied defined defined_by",
    "refilled last_absence contents bytes",
    **{key: f"{key}_rank" for key in ("written", "replaced", "emptied", "defined", "refilled")},
)
TABLE_FACTS = Keys(
    _TABLE,
    """kind scratch tombstone created dropped_at dropped_with_database moved renamed_to expires_at reshaped
    altered_unseen name schema loose""",
    """comment layout first_defined before_drop heirs has_late_note guess_rank overruled earlier_readers copies began
    dropped_by guessed if_not_exists_rank""",
    reshaped="reshaped_rank",
    loose="off_schema_columns",
)
JOB_RUNS = Keys(_JOB, "last_seen user query_id rivals_since", "submitted replaces failures last_failed_at last_error")
JOB_FACTS = Keys(
    _JOB,
    "signature kind sql first_seen logged dbt_node label handle retired_at recoverable work",
    "owner broken_at broken_reason began is_stopped outlived_stop outlived_drop inherited_gap baseline",
    work="lineage",
)
JOB_LINEAGE = Keys(
    _LINEAGE,
    "reads lineage flows problems missing recipe definition",
    "uses statements earlier_fillings tolerated",
    lineage="dataflow",
    recipe="inputs",
)
TABLE_VERSION = Keys(TableVersion(Stamp(), ""), "began kind schema definition signature renamed_to", "guessed layout")
JOB_VERSION = Keys(_JOB.version(), "job_id kind name sql lineage began until", "replaces")
LAYOUT = Keys(
    TableLayout(),
    "",
    """model partitioning fast_schema_evolution columns sort distribution partition_columns indexes rollup_columns
    partitions temporary_partitions indexed""",
)

# These are stored as lists, in the order of their fields. A new field goes last, and has a default.
LISTS = {
    *(TableName, ColumnSpec, OffSchemaColumn, BeforeDrop, Baseline, Stamp, Origin, Problem),
    *(ResolutionInputs, Session, InlinedTable, ColumnRename, StoredStatement),
}
# For the lists that format 2 made longer: their length in format 1, and the defaults of the rest.
ADDED: dict[type, tuple[int, list[object]]] = {
    Stamp: (4, ["", (), (), None]),
    Session: (2, ["starrocks", False]),
    ColumnSpec: (8, [None, False]),
    ResolutionInputs: (8, [False, ()]),
}


def usual_form(kind: Kind) -> Form:
    """Return the form of a derivation that has none stored."""
    return Form.COUNTED if kind is Kind.CONDITIONAL else Form.CLEAR
