"""From each kind of statement to its effects."""

from collections.abc import Sequence
from dataclasses import replace
from typing import assert_never

from lineage_core.model import effects
from lineage_core.model.effects import Effect, RestoredTable, Write
from lineage_core.model.ids import task_handle
from lineage_core.model.names import BUILT_IN_CATALOG
from lineage_core.resolution import layouts, loads, schemas, variables, writes
from lineage_core.resolution.context import ResolutionContext
from lineage_core.syntax import statement_nodes as statements

_TRANSACTIONS: dict[str, Effect] = {
    "begin": effects.Begin(),
    "commit": effects.Commit(),
    "rollback": effects.Rollback(),
}


def effects_of(node: statements.Node, context: ResolutionContext, dynamic_overwrite: bool | None) -> Sequence[Effect]:
    match node:
        case statements.Insert():
            return [writes.insert(node, context, dynamic_overwrite)]
        case statements.CreateFromQuery():
            return [_with_layout(_with_comments(writes.create_from_query(node, context), node), node, context)]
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
            return schemas.create_table(node, context)
        case statements.AlterTable():
            return schemas.alter_table(node, context)
        case statements.TableCommand():
            return [_table_command(node, context)]
        case statements.DatabaseCommand():
            return [_database_command(node, context)]
        case statements.DropDictionary(name):
            return [effects.Drop(context.naming.dictionary(name))]
        case statements.FunctionCommand(name, exists):
            return [effects.DefineFunction(name, exists)]
        case statements.Import():
            return [loads.imported(node, context)]
        case statements.SetCatalog():
            return [_setting(node, context)]
        case statements.SetVariables(assignments, settings):
            return [*variables.assign(assignments, context), *(_setting(one, context) for one in settings)]
        case statements.Transaction(verb):
            return [_TRANSACTIONS[verb]]
        case statements.Backup():
            return [_backup(node, context)]
        case statements.Restore():
            return _restore(node, context)
        case statements.NotFollowed(problem):
            return [effects.Unreadable(problem)]
        case statements.PlainQuery():
            return []
        case statements.StopJob(kind, job):
            return [effects.StopJob(task_handle(job[-1]) if kind == "task" else loads.job_handle(kind, job, context))]
        case _:
            assert_never(node)


def _with_comments(write: Write, node: statements.CreateFromQuery) -> Write:
    if not node.comment and not node.column_comments:
        return write
    comments = dict(node.column_comments)
    schema = write.schema and tuple(column._replace(comment=comments.get(column.name)) for column in write.schema)
    return replace(write, schema=schema, comment=node.comment or None)


def _with_layout(write: Write, node: statements.CreateFromQuery, context: ResolutionContext) -> Write:
    if node.kind != "ctas":
        return replace(write, layout=node.layout)
    schema, layout = layouts.completed(write.schema, node.layout, context.naming.is_built_in(write.target))
    return replace(write, schema=schema, layout=layout)


def _setting(node: statements.SetSetting | statements.SetCatalog, context: ResolutionContext) -> Effect:
    if isinstance(node, statements.SetCatalog):
        return effects.Use(context.session._replace(catalog=node.catalog, database=""))
    if node.name == "dynamic_overwrite" and not node.is_global:
        return effects.SetDynamicOverwrite(None if node.value is None else bool(node.value))
    return effects.SetSetting(node.name, node.value, node.is_global)


def _built_in(database: str, context: ResolutionContext) -> tuple[str, str]:
    """Name a database of the built-in catalog, the only one whose tables are backed up."""
    return context.naming.database((BUILT_IN_CATALOG, database), context.session)


def _backup(node: statements.Backup, context: ResolutionContext) -> Effect:
    catalog, database = _built_in(node.database or context.session.database, context)
    tables = tuple(context.naming.name(BUILT_IN_CATALOG, database, name).name for name in node.tables)
    return effects.Backup(node.snapshot, catalog, database, tables)


def _restore(node: statements.Restore, context: ResolutionContext) -> list[Effect]:
    catalog, database = _built_in(node.database or "", context)
    source = _built_in(node.source_database or "", context)[1]
    named = tuple(
        RestoredTable(*(context.naming.name(BUILT_IN_CATALOG, database, name).name for name in names))
        for names in node.tables
    )
    choices = [()] * node.everything + [named] * bool(named)
    return [effects.Restore(node.snapshot, catalog, database or None, tables, source or None) for tables in choices]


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
