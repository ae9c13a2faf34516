"""A graph stored by any release opens whole, and goes on as if this release had written it."""

import re
from functools import partial

import pytest

from consumer.query.graph import current_graph
from consumer.store import offsets
from consumer.store.schema import FORMAT_VERSION
from lineage_core.model.events import Status
from tests.consumer.store.saved_graphs import LOGS, TOPIC, restore
from tests.consumer.store.writing import new_writer, values, write
from tests.dump import dump
from tests.lineage_core.graph.describing import event, played

LATER = {
    "version": [
        "INSERT OVERWRITE daily PARTITION (p2) (x) SELECT id FROM s WHERE a IN (7) AND new = 'y'",
        "INSERT OVERWRITE daily (y) SELECT a FROM pad",
        "CREATE TABLE m AS SELECT * FROM m__dbt_tmp",
        "CREATE TABLE ancient (p INT); CREATE TABLE guessed (z INT)",
        "RECOVER TABLE gone; STOP ROUTINE LOAD FOR feed",
        "CREATE TABLE from_view AS SELECT * FROM v",
    ],
    "history": [
        "INSERT INTO totals SELECT id, amount FROM money",
        "INSERT INTO refunds SELECT id, -amount FROM orders WHERE amount < 0",
        "INSERT OVERWRITE report SELECT id, amount FROM refunds",
        "CREATE TABLE staged__dbt_tmp AS SELECT id, state FROM orders; DROP TABLE staged",
        "CREATE TABLE staged AS SELECT id FROM staged__dbt_tmp; DROP TABLE staged__dbt_tmp",
        "CREATE TABLE from_dated AS SELECT id FROM tmp_orders_20260105",
        "CREATE TABLE unseen (k INT); CREATE TABLE later (n INT)",
        "DROP TASK nightly; DROP TABLE sink",
    ],
}


def without_what_format_1_lacked(graph, unfilled):
    """Its comments and broken jobs are not known, nor the uses and formulas of a job that is not yet filled in."""
    for table in graph["tables"]:
        table["comment"] = None
    for job in graph["jobs"]:
        job["broken_reason"] = None
        if job["id"] in unfilled:
            job["uses"] = job["formulas"] = None
    for edge in graph["column_edges"]:
        if unfilled.intersection(edge["jobs"]):
            edge["expression"] = edge["via_columns"] = None
    return graph


def without_what_format_2_lacked(stored, fresh):
    """A stored number stays `?`, and a type is never guessed once a table's sources have changed. Return those."""
    numbers = partial(re.sub, r"(?<![\w.])\d+(?![\w.])", "?")
    untyped = {column["id"] for table in stored["tables"] for column in table["columns"] if column["type"] is None}
    lost = {table["name"] for table in fresh["tables"] for c in table["columns"] if c["type"] and c["id"] in untyped}
    for graph in (stored, fresh):
        for edge in graph["column_edges"]:
            edge["expression"] = edge["expression"] and numbers(edge["expression"])
        for column in (column for table in graph["tables"] for column in table["columns"]):
            column["type"] = None if column["id"] in untyped else column["type"]
    return lost


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
@pytest.mark.parametrize("name", LOGS)
def test_a_saved_graph_opens_whole_and_goes_on(driver, name, version):
    log, later = LOGS[name], [event(sql, 1 + hour / 24, connection="one") for hour, sql in enumerate(LATER[name])]
    restore(driver, f"{name}-{version}")
    writer = new_writer(driver)

    def assert_equals_a_fresh_run(*events):
        stored, fresh = current_graph(driver), played(*events, scratch_tables=writer.options.scratch_tables).to_dict()
        if version <= 2:
            untyped = without_what_format_2_lacked(stored, fresh)
            assert version == 1 or untyped == ({"blue", "gone"} if name == "version" else set())
        if version == 1:
            unfilled = set(values(driver, "MATCH (job:Job {uses_unknown: true}) RETURN job.id"))
            assert len(unfilled) <= 4
            stored, fresh = (without_what_format_1_lacked(graph, unfilled) for graph in (stored, fresh))
        assert stored == fresh

    assert_equals_a_fresh_run(*log)
    with driver.session() as session:
        assert offsets.read(session, TOPIC)[0].offset == len(log)
    before = dump(driver)
    assert {outcome.status for outcome in write(writer, *log)} == {Status.DUPLICATE}
    assert dump(driver) == before

    write(writer, *later)
    assert_equals_a_fresh_run(*log, *later)
