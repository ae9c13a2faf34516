"""What our grammar reads and StarRocks' does not. Ours is lenient, since a logged statement has run."""

from collections.abc import Iterator

from lineage_core.syntax import nodes
from lineage_core.syntax import statement_nodes as statements
from lineage_core.syntax.mentions import is_quoted
from lineage_core.syntax.statement import Statement
from lineage_core.syntax.walk import nodes_in

_RESERVED = frozenset(
    """
    analyze asof bigint bitmap both char character check compaction cube database databases decimal decimal128
    decimal256 decimal32 decimal64 decimalv2 deferred dense_rank describe double explain first_value float force
    function gin grant grouping grouping_id groups hll immediate int integer invoker json keys kill lag largeint
    last_query_id last_value lead maxvalue ntile optimize percentile prepare primary procedure read release replace
    revoke row_number schema schemas set_var show smallint text tinyint unique unsigned varchar
    """.split()  # noqa: SIM905
)
"""The words that StarRocks reserves and our grammar takes as names, but for those that can stand as a value."""


def syntax_faults(statement: Statement) -> Iterator[str]:
    """Yield why StarRocks would not parse a statement in its own dialect."""
    for node in nodes_in(statement.tree()):
        for name in _RESERVED.intersection(name.lower() for name in _names(node) if name):
            if not is_quoted(statement.text, name):
                yield f"`{name}` is a reserved word, which needs backquotes as a name"
        if isinstance(node, nodes.Derived) and node.alias is None:
            yield "a subquery in FROM needs an alias"
        if isinstance(node, statements.CreateFromQuery) and node.kind == "materialized_view" and node.or_replace:
            yield "CREATE MATERIALIZED VIEW takes no OR REPLACE"


def _names(node: object) -> tuple[str | None, ...]:
    match node:
        case nodes.Column(parts) | statements.CreateTable(parts) | statements.CreateFromQuery(table=parts):
            return parts
        case nodes.Table(parts, alias):
            return (*parts, alias)
        case nodes.Output(name=name, aliased=True) | nodes.Derived(alias=name) | nodes.Cte(name):
            return (name,)
        case statements.ColumnDefinition(name) | statements.RenameColumn(to=name) | statements.RenameTable(name):
            return (name,)
    return ()
