"""Jobs that need a table although no edge, READ_BY or USED_BY leads to them from it."""

import pytest

from consumer.query.graph import current_graph
from consumer.store.prune import delete_history
from lineage_core.model.options import DAY
from tests.consumer.store.writing import new_writer, values, write
from tests.lineage_core.graph.describing import START, event, played

UNUSED_CTE = """
CREATE TABLE s (a INT); CREATE TABLE u (a INT); CREATE TABLE t (a INT)
INSERT INTO t WITH c AS (SELECT 1 FROM u) SELECT a FROM s
DROP TABLE u
"""
CONSTANTS_THROUGH_A_VIEW = """
CREATE TABLE cash (a INT); CREATE TABLE cards (a INT); CREATE TABLE stage (n INT)
CREATE TABLE ones (n INT); CREATE TABLE copy (n INT); CREATE VIEW v AS SELECT n FROM stage
INSERT OVERWRITE stage SELECT a FROM cash
INSERT OVERWRITE ones SELECT 1 FROM v
INSERT OVERWRITE copy SELECT n FROM stage
INSERT OVERWRITE stage SELECT a FROM cards
INSERT OVERWRITE ones SELECT 1 FROM v
"""


def log_of(script):
    return [event(sql, hour / 24) for hour, sql in enumerate(script.strip().splitlines())]


@pytest.mark.parametrize("script", [UNUSED_CTE, CONSTANTS_THROUGH_A_VIEW], ids=["cte", "view"])
def test_a_new_writer_finds_them(driver, script):
    log = log_of(script)
    for each in log:
        write(new_writer(driver), each)
    assert current_graph(driver) == played(*log).to_dict()


def test_prune_keeps_the_table_until_the_job_retires(driver):
    writer, needed = new_writer(driver), "MATCH (t:Table {name: 'u'}) RETURN t.name"
    write(writer, *log_of(UNUSED_CTE))
    list(delete_history(writer, START + 9 * DAY))
    assert values(driver, needed) == ["u"]

    write(writer, event("INSERT OVERWRITE t SELECT a FROM s", 1))
    list(delete_history(writer, START + 9 * DAY))
    assert values(driver, needed) == []
