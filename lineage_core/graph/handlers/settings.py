"""SET statements, and what they make of later ones."""

from lineage_core.graph.handlers.context import StatementContext
from lineage_core.graph.state.connections import Connections, with_settings
from lineage_core.graph.state.lookup import TableLookup, expiry
from lineage_core.graph.state.store import Store
from lineage_core.model.effects import Mode, SetSetting, Write
from lineage_core.model.events import Status
from lineage_core.model.markers import Marker
from lineage_core.model.names import digest


class SessionSettings:
    def __init__(self, store: Store, lookup: TableLookup, connections: Connections) -> None:
        self._store = store
        self._lookup = lookup
        self._connections = connections

    def set(self, setting: SetSetting, context: StatementContext) -> Status:
        connection, at, session = context.event.connection, context.at, context.session
        if setting.is_global:
            self._connections.set_global(setting.name, setting.value, at)
        if at.logged or not setting.is_global:  # SET GLOBAL also holds for the connection that sends it
            self._connections.set(connection, setting.name, setting.value, at)
        settings = self._connections.settings(connection, at)
        context.session = with_settings(session.catalog, session.database, settings)
        return Status.APPLIED

    def assign_constant(self, write: Write, context: StatementContext) -> Status:
        """A variable that holds a constant is as good as one never set, so nothing is stored for it."""
        variable = self._lookup.find_temporary(write.target, context.event.connection, context.at)
        if variable is None:
            return Status.IRRELEVANT
        if context.at.rank < variable.defined_rank:
            return Status.LATE
        self._store.remove(variable.key)
        return Status.APPLIED

    def overwrites_dynamically(self, write: Write, context: StatementContext) -> bool:
        """Return the setting for an overwrite with no hint. A task inherits none from its submitter."""
        event = context.event
        if context.statement.task is not None:
            return bool(self._connections.defaults(context.at.rank)["dynamic_overwrite"])
        if event.source == "TASK":
            submitted = self._store.marker(_submit_key(write, context))
            if submitted is not None and (submitted.expires_at is None or submitted.expires_at >= event.time):
                return bool(submitted.data["dynamic"])
        return bool(self._connections.settings(event.connection, context.at)["dynamic_overwrite"])

    def note_submit(self, write: Write, context: StatementContext) -> None:
        """A task's runs are logged without the hint or property of its SUBMIT, so that is remembered for them."""
        task, key = context.statement.task, _submit_key(write, context)
        if task is None or write.kind != "insert":
            return
        if context.statement.dynamic_overwrite is not None:
            expires_at = None if task.scheduled or not context.at.logged else expiry(context.at)
            self._store.put_marker(Marker(key, {"dynamic": write.mode is Mode.ADD}, expires_at=expires_at))
        elif write.mode is Mode.OVERWRITE and self._store.marker(key) is not None:
            self._store.remove_marker(key)


def _submit_key(write: Write, context: StatementContext) -> str:
    """Stored format. A SUBMIT TASK and its runs have the same shape."""
    return f"submit:{digest(write.target.id, context.statement.shape)}"
