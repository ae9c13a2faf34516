"""What the working set holds of one table, and about how much memory that takes."""

from dataclasses import dataclass

from lineage_core.model.incoming import IncomingLineage
from lineage_core.model.records import Table

# Rough sizes in memory. An edge is there twice, as itself and in its job's lineage.
_TABLE_BYTES, _COLUMN_BYTES, _JOB_BYTES, _EDGE_BYTES, _NAME_BYTES = 800, 130, 2_500, 450, 120


@dataclass(slots=True)
class Entry:
    table: Table | None
    incoming: IncomingLineage | None = None
    downstream: set[str] | None = None
    size: int = 0
    counts: object = None
    """How many parts it had when it was last measured. Measuring walks its jobs, so it waits until these change."""

    def measure(self) -> int:
        """Estimate the bytes that it takes."""
        incoming = self.incoming
        counts = (
            self.table and len(self.table.schema or ()) + len(self.table.off_schema_columns),
            incoming and (len(incoming.jobs), len(incoming.edges), len(incoming.retired_edges)),
            len(self.downstream or ()),
        )
        if counts == self.counts:
            return self.size
        self.counts = counts
        size = _TABLE_BYTES + _NAME_BYTES * len(self.downstream or ())
        if self.table is not None:
            size += _COLUMN_BYTES * (len(self.table.schema or ()) + len(self.table.off_schema_columns))
        if self.incoming is not None:
            size += _EDGE_BYTES * (len(self.incoming.edges) + len(self.incoming.retired_edges))
            size += _JOB_BYTES * len(self.incoming.retired_jobs)
            for job in self.incoming.jobs.values():
                lineage = job.lineage
                size += _JOB_BYTES + len(job.sql) + _EDGE_BYTES * len(lineage.edge_properties) * lineage.weight
                size += _NAME_BYTES * len(lineage.uses) + sum(len(each.sql) for each in lineage.statements)
                if lineage.inputs is not None:
                    size += len(lineage.inputs.sql) + _COLUMN_BYTES * sum(map(len, lineage.inputs.schemas.values()))
        return size
