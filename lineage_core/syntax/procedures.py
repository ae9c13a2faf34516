"""Builds the calls of Iceberg procedures. Two of them bring data into a table."""

from collections.abc import Sequence

from lineage_core.model.locations import folded_uris
from lineage_core.syntax import nodes
from lineage_core.syntax import statement_nodes as statements
from lineage_core.syntax.errors import Malformed
from lineage_core.syntax.generated.SqlParser import SqlParser as Sql
from lineage_core.syntax.literals import as_locations
from lineage_core.syntax.queries import QueryBuilder
from lineage_core.syntax.runtime import Context
from lineage_core.syntax.source import Source

_WITHIN_ONE_TABLE = frozenset(
    {"cherrypick_snapshot", "expire_snapshots", "fast_forward", "remove_orphan_files", "rewrite_data_files"}
    | {"rewrite_equality_delete_files", "rewrite_manifests", "rollback_to_snapshot", "rollback_to_timestamp"}
    | {"set_current_snapshot"}
)
_UNKNOWN = "a procedure that is not known, and may move data"


class ProcedureBuilder:
    def __init__(self, source: Source, queries: QueryBuilder) -> None:
        self._source = source
        self._queries = queries

    def execute(self, table: nodes.Name, context: Context) -> statements.Import | None:
        """Build the node of `ALTER TABLE … EXECUTE`."""
        source = self._source
        procedure = source.column(context.procedure)
        if procedure in _WITHIN_ONE_TABLE:
            return None
        if procedure != "add_files":
            raise Malformed(context.procedure.start, _UNKNOWN)
        arguments = self._arguments(context.arguments, ("source_table", "location"))
        where = self._queries.expressions.optional(context.where)
        if "source_table" in arguments:
            name = tuple(self._string(arguments["source_table"]).replace("`", "").split("."))[-3:]
            source.tables.append(name)
            return statements.Import(table, name, where)
        if "location" not in arguments:
            raise Malformed(context.arguments.start, "add_files without a source_table or a location")
        return statements.Import(table, self._files(arguments["location"]), where)

    def call(self, context: Context) -> statements.Import:
        name = self._source.name(context.procedure)
        if name[-1].lower() != "register_table":
            raise Malformed(context.procedure.start, _UNKNOWN)
        wanted = ("database_name", "table_name", "metadata_file")
        arguments = self._arguments(context.arguments, wanted)
        if len(arguments) < len(wanted):
            raise Malformed(context.arguments.start, f"register_table takes {', '.join(wanted)}")
        table = (*name[:-2], self._string(arguments["database_name"]), self._string(arguments["table_name"]))
        self._source.tables.append(table)
        return statements.Import(table, self._files(arguments["metadata_file"]), None)

    def _arguments(self, call: Context, wanted: Sequence[str]) -> dict[str, Context]:
        """Given by position, as `name = value` or as `name => value`."""
        source = self._source
        found: dict[str, Context] = {}
        for place, value in enumerate(call.values):
            if len(value.operators) == 1 and source.types[value.operators[0]] in (Sql.EQUAL, Sql.FAT_ARROW):
                found[source.column(value.operands[0])] = value.operands[1]
            elif place < len(wanted):
                found[wanted[place]] = value
        return {name: value for name, value in found.items() if name in wanted}

    def _string(self, value: Context) -> str:
        return self._source.string(self._literal(value))

    def _files(self, value: Context) -> nodes.Files:
        return nodes.Files(folded_uris(self._source.string(self._literal(value), as_locations)))

    def _literal(self, value: Context) -> int:
        if value.stop != value.start + 1 or self._source.types[value.start] not in (Sql.STRING, Sql.PARAMETER):
            raise Malformed(value.start, "a name or a path that is not a plain string")
        return int(value.start)
