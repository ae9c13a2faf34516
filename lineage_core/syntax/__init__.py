"""SQL text to small typed nodes. The only code that imports antlr4."""

from lineage_core.syntax.table_names import tables_named_in

__all__ = ["tables_named_in"]
