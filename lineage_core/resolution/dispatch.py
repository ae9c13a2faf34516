"""From each kind of statement to its effects."""

from collections.abc import Sequence
from typing import assert_never

from lineage_core.model import effects
from lineage_core.model.effects import Effect
from lineage_core.model.ids import task_handle
from lineage_core.resolution import loads, schemas, writes
from lineage_core.resolution.context import ResolutionContext
from lineage_core.syntax import statement_nodes as statements


def effects_of(node: statements.Node, context: ResolutionContext, dynamic_overwrite: bool | None) -> Sequence[Effect]:
    match node:
        case statements.Insert():
            return [writes.insert(node, context, dynamic_overwrite)]
        case statements.CreateFromQuery():
            return [writes.create_from_query(node, context)]
        case statements.RowChange():
            return [writes.row_change(node, context)]
        case statements.Export():
            return [writes.export(node, context)]
        case statements.Dictionary():
            return [writes.dictionary(node, context)]
        case statements.BrokerLoad():
            return loads.broker_load(node, context)
        case statements.RoutineLoad():
            return [loads.routine_load(node, context)]
        case statements.Pipe():
            return [loads.pipe(node, context)]
        case statements.CreateTable():
            return [schemas.create_table(node, context)]
        case statements.AlterTable():
            return schemas.alter_table(node, context)
        case statements.TableCommand():
            return [_table_command(node, context)]
        case statements.DatabaseCommand():
            return [_database_command(node, context)]
        case statements.DropDictionary(name):
            return [effects.Drop(context.naming.dictionary(name))]
        case statements.SetCatalog(catalog):
            return [effects.Use(context.session._replace(catalog=catalog, database=""))]
        case statements.SetDynamicOverwrite(value):
            return [effects.SetDynamicOverwrite(value)]
        case statements.StopJob(kind, job):
            return [effects.StopJob(task_handle(job[-1]) if kind == "task" else loads.job_handle(kind, job, context))]
        case _:
            assert_never(node)


def _table_command(node: statements.TableCommand, context: ResolutionContext) -> Effect:
    table = context.table(node.table)
    match node.verb:
        case "drop":
            return effects.Drop(table, node.if_exists, node.temporary)
        case "truncate":
            return effects.Truncate(table)
        case "recover":
            return effects.Recover(table)
        case "refresh":
            return effects.Refresh(table)


def _database_command(node: statements.DatabaseCommand, context: ResolutionContext) -> Effect:
    session, parts = context.session, node.database
    catalog, database = context.naming.database(parts, session)
    match node.verb:
        case "use":
            named = parts[0] if len(parts) == 2 else session.catalog
            return effects.Use(session._replace(catalog=named, database=parts[-1]))
        case "drop":
            return effects.DropDatabase(catalog, database)
        case "recover":
            return effects.RecoverDatabase(catalog, database)
        case "rename":
            return effects.RenameDatabase(
                catalog, database, context.naming.database((*parts[:-1], node.to), session)[1]
            )
