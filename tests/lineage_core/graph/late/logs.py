"""Statements and short forms for tests of logs that are read out of order."""

from lineage_core.graph.jobs.late_notes import KEY_PREFIX
from tests.lineage_core.graph.describing import arrows, event, short

S, R, T = "CREATE TABLE s (a INT, b INT)", "CREATE TABLE r (a INT, b INT)", "CREATE TABLE t (x INT, y INT)"
FROM_S, FROM_R = "INSERT INTO t (x) SELECT a FROM s", "INSERT INTO t (x) SELECT a FROM r"
VIEW_ON_S, VIEW_ON_R = (f"CREATE OR REPLACE VIEW v AS SELECT a FROM {source}" for source in "sr")
FROM_VIEW = "INSERT INTO t (x) SELECT a FROM v"
LOAD = "CREATE ROUTINE LOAD feed ON t FROM KAFKA ('kafka_topic' = 'taps')"
TASK = f"SUBMIT TASK nightly SCHEDULE EVERY(INTERVAL 1 DAY) AS {FROM_S}"


def log(statements, first_day):
    """A step is SQL, or a day with SQL."""
    steps = [step if isinstance(step, tuple) else (first_day + n / 100, step) for n, step in enumerate(statements)]
    return [event(sql, day) for day, sql in steps]


def edges(analysis):
    graph = analysis.to_dict()
    certain = {name: [edge for edge in graph[name] if not edge.get("guessed")] for name in graph}
    return set().union(*(arrows(certain, name) for name in ("table_edges", "column_edges", "influences")))


def noted(analysis):
    """The tables that answers warn of."""
    notes = [note for key, note in analysis.store.markers.by_key.items() if key.startswith(KEY_PREFIX)]
    return {short(table) for note in notes for table in note.tables}
