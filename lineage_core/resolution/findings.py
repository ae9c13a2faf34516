"""What resolving a query turns up besides its columns."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from lineage_core.model.lineage import ROWS, Origin
from lineage_core.model.names import TableName
from lineage_core.model.problems import Code, Problem
from lineage_core.resolution.columns import Item


class Findings:
    """Each CTE has its own, which count only if it is read."""

    __slots__ = ("influences", "missing", "problems", "reads", "tables")

    def __init__(self) -> None:
        self.reads: set[TableName] = set()
        self.tables: set[str] = set()
        """The reads that can reach the result."""
        self.influences: set[tuple[Origin, str]] = set()
        self.missing: set[TableName] = set()
        self.problems: set[Problem] = set()

    def add(self, other: "Findings") -> None:
        self.reads |= other.reads
        self.tables |= other.tables
        self.influences |= other.influences
        self.missing |= other.missing
        self.problems |= other.problems

    def read(self, table: TableName) -> None:
        self.reads.add(table)
        self.tables.add(table.id)

    def influence(self, origins: Iterable[Origin], kind: str) -> None:
        self.influences.update([(origin, kind) for origin in origins if origin.column != ROWS])

    def report(self, code: Code, message: str) -> None:
        self.problems.add(Problem(code, message))

    def without_flow(self) -> "Findings":
        findings = Findings()
        findings.add(self)
        findings.tables, findings.influences = set(), set()
        return findings


class Result(NamedTuple):
    """Of a query."""

    items: Sequence[Item]
    rows: frozenset[str]
    """The tables whose rows make up its rows."""
    findings: Findings
    empty: bool = False
    """It has no rows, whatever the data."""
