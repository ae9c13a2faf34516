"""Large statements resolve, and those past a limit are refused. How time grows is measured in the benchmarks."""

import pytest

from benchmarks.sizes import LARGE, SETUP
from lineage_core import analyze


@pytest.mark.parametrize("name", LARGE)
def test_a_large_statement_resolves(name):
    make, size = LARGE[name]
    graph = analyze(SETUP + make(size)).to_dict()
    assert graph["problems"] == []
    assert ("default_catalog.db.s.a", "default_catalog.db.t.c0") in {
        (edge["source"], edge["target"]) for edge in graph["column_edges"]
    }


@pytest.mark.parametrize(
    ("query", "limit"),
    [
        pytest.param("SELECT " + "(" * 100_000 + "a" + ")" * 100_000 + " FROM s", "levels", id="parentheses"),
        pytest.param("SELECT " + "CASE WHEN a THEN " * 300 + "a" + " END" * 300 + " FROM s", "levels", id="cases"),
        pytest.param("SELECT CAST(a AS " + "ARRAY<" * 20_000 + "INT" + ">" * 20_000 + ")", "levels", id="types"),
        pytest.param("SELECT " + "a + " * 2_100_000 + "a FROM s", "characters", id="characters"),
        pytest.param("SELECT " + "a+" * 1_200_000 + "a FROM s", "tokens", id="tokens"),
        pytest.param(
            "WITH c0 AS (SELECT * FROM s)"
            + "".join(f", c{n + 1} AS (SELECT * FROM c{n} l, c{n} r)" for n in range(200))
            + " SELECT * FROM c200",
            "columns",
            id="doubling columns",
        ),
        pytest.param(
            "WITH RECURSIVE c AS (SELECT a, b FROM s UNION ALL SELECT c.b, c.a FROM c, (" * 30
            + "SELECT 1"
            + ") q) SELECT * FROM c" * 30,
            "steps",
            id="nested recursion",
        ),
    ],
)
def test_past_a_limit_it_is_too_large_and_the_next_statement_counts(query, limit):
    graph = analyze(f"{SETUP} CREATE TABLE t AS {query}; CREATE TABLE u AS SELECT a FROM s").to_dict()
    (problem,) = graph["problems"]
    assert (problem["code"], len(graph["column_edges"])) == ("too_large", 1)
    assert limit in problem["message"]


def test_the_rows_of_a_large_insert_are_not_parsed():
    rows = "(1, 'a'), " * 100_000 + "(no parser would take this)"
    graph = analyze(f"{SETUP} CREATE TABLE t AS SELECT a, b FROM s; INSERT OVERWRITE t VALUES {rows}").to_dict()
    assert (graph["problems"], graph["table_edges"]) == ([], [])
