"""What an upgraded graph answers at once, about work that format 2 did not know to be recurring.

`rhythms-2.json` is what the release of format 2 made of `LOG`, with queries tracked.
"""

import pytest
from msgspec.structs import replace

from consumer.query.graph import current_graph
from consumer.query.impact import impact
from consumer.query.questions import UnusedQuestion
from consumer.query.session import reading
from consumer.settings import Settings
from lineage_core.model.options import DAY
from tests.consumer.pipeline.records import START
from tests.consumer.store.saved_graphs import restore
from tests.consumer.store.writing import new_writer, write
from tests.lineage_core.graph.describing import arrows, event

_TABLES = ["s (id INT, appended INT, stepped INT, quarterly INT, once INT)", "t (a INT)", "u (a INT)", "app (a INT)"]
_TABLES += [f"{name} (a INT)" for name in ("north", "south", "work", "to_north", "to_south")]
_NIGHTLY = [
    "INSERT OVERWRITE work SELECT a FROM north",
    "INSERT OVERWRITE to_north SELECT a FROM work",
    "INSERT OVERWRITE work SELECT a FROM south",
    "INSERT OVERWRITE to_south SELECT a FROM work",
    "INSERT INTO t SELECT appended FROM s",
    "INSERT OVERWRITE t SELECT id FROM s",
    "CREATE TABLE step AS SELECT stepped FROM s",
    "INSERT INTO u SELECT * FROM step",
    "DROP TABLE step",
    "INSERT INTO app VALUES (1)",
    "DELETE FROM app WHERE a < 0",
    "SELECT id FROM s",
]
LOG = {
    0: [f"CREATE TABLE {table}" for table in _TABLES],
    1: ["SELECT quarterly FROM s", "SELECT once FROM s"],
    91: ["SELECT quarterly FROM s"],
    **dict.fromkeys(range(140, 144), _NIGHTLY),
}


@pytest.fixture
def ask(driver):
    restore(driver, "rhythms-2")
    new_writer(driver)
    return lambda sql, **options: impact(driver, Settings(), sql, **options)


def test_jobs_and_queries_that_will_run_again_break(ask):
    verdicts = {
        column: ask(f"ALTER TABLE s DROP COLUMN {column}")["verdict"]
        for column in ("appended", "stepped", "quarterly", "once")
    }
    assert verdicts == {"appended": "breaks", "stepped": "breaks", "quarterly": "breaks", "once": "unknown"}


def test_what_was_not_stored_is_a_caveat(ask):
    def codes(table):
        return {caveat["code"] for caveat in ask(f"ALTER TABLE {table} RENAME COLUMN a TO b")["caveats"]}

    assert codes("t") == {"uses_unknown"}
    assert codes("app") == {"writer_unknown"}


@pytest.mark.usefixtures("ask")
def test_a_quarterly_query_keeps_its_column_in_use(driver):
    with reading(driver, "neo4j") as read:
        columns = {column["id"].rpartition(".")[2] for column in UnusedQuestion().answer(read)["columns"]}
    assert "once" in columns and "quarterly" not in columns


@pytest.mark.usefixtures("ask")
def test_a_new_table_stays_new_when_it_is_made_again(driver):
    again = replace(event("CREATE TABLE step AS SELECT stepped FROM s"), time=START + 143 * DAY + 60_000)
    write(new_writer(driver), again)
    with reading(driver, "neo4j") as read:
        tables = {table["id"].rpartition(".")[2] for table in UnusedQuestion().answer(read)["tables"]}
    assert "app" in tables and "step" not in tables


@pytest.mark.usefixtures("ask")
def test_a_shared_work_table_still_keeps_its_pipelines_apart(driver):
    edges = arrows(current_graph(driver), "column_edges")
    assert {edge for edge in edges if edge.endswith("to_north.a")} == {"north.a -> to_north.a"}
