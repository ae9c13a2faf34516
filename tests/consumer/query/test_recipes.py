"""docs/recipes.md's own text, run against real Neo4j."""

import pytest

from tests.consumer.query.profiler import profiled, recipes
from tests.consumer.query.shop import HISTORY, day, full, invoke, play, short
from tests.consumer.query.warehouse import daily, ingest, record

# By heading: the parameters, the columns to compare, and the rows in order.
ANSWERS = {
    "What breaks if this table goes": (
        {"table": "rates"},
        "table kind",
        ["archive table", "big view", "board table", "orders table", "paid view", "revenue table"],
    ),
    "What breaks if this view goes": ({"table": "paid"}, "table kind", ["big view", "board table", "revenue table"]),
    "What breaks if this column goes": (
        {"column": "raw.state"},
        "id loses",
        ["big rows", "board rows", "orders.state values", "paid rows", "revenue rows"],
    ),
    "Which jobs use this column": ({"column": "paid.amount"}, "writes kind", ["big view"]),
    "Who queries this column": ({"column": "board.mood"}, "user queries named", ["bi 2 True", "ann 1 False"]),
    "Which jobs are broken or failing": ({}, "writes failures", ["archive 0"]),
    "Where this number comes from": (
        {"column": "board.total"},
        "column source kind",
        [
            "board.total revenue.total identity",
            "orders.amount rates.rate transformation",
            "orders.amount raw.price transformation",
            "revenue.total orders.amount aggregation",
        ],
    ),
    "Where a sensitive column has spread": (
        {"column": "raw.email"},
        "column kind",
        ["mailing.address table", "orders.email table", "paid.buyer view"],
    ),
    "Why this table is stale": (
        {"table": "board"},
        "table written_at",
        ["orders 03-01", "revenue 03-02", "board 03-02", "rates None", "raw None"],
    ),
    "Who writes this table": (
        {"table": "mailing"},
        "user last_seen sql",
        ["etl 03-21 INSERT OVERWRITE mailing SELECT address FROM signups"],
    ),
    "What changed this week": (
        {},
        "change id",
        [
            "new job mystery",
            "column dropped signups.source",
            "table dropped staging",
            "job retired mailing",
            "new job mailing",
        ],
    ),
    "What fed this table then": ({"table": "mailing"}, "source retired_at", ["orders 03-21"]),
    "What was written downstream since then": ({"table": "signups"}, "table", ["mailing", "mystery"]),
    "What still depends on a dropped table": ({}, "dropped reader last_read", ["staging archive 03-03"]),
    "The path between two columns": (
        {"column": "raw.price", "target": "board.mood"},
        "source target",
        ["raw.price orders.amount", "orders.amount revenue.total", "revenue.total board.mood"],
    ),
    "Where the graph is incomplete": ({}, "table problems", ["mystery ['unknown_schema']"]),
    "Who owns what is made from this table": ({"table": "revenue"}, "owner tables", ["directors 1"]),
    "What this table costs to make": ({"table": "mailing"}, "table cpu_seconds seconds", ["mailing None 5.0"]),
}


def read(driver, title, **names):
    return profiled(driver, recipes()[title], since=day(14), **{key: full(name) for key, name in names.items()})


def cell(value):
    return value.to_native().strftime("%m-%d") if hasattr(value, "to_native") else str(short(value))


def test_every_recipe_on_the_page_has_an_answer_here():
    assert list(recipes()) == list(ANSWERS)


@pytest.mark.parametrize("title", ANSWERS)
def test_recipe(driver, neo4j_server, tmp_path, title):
    play(driver, HISTORY)
    if title.startswith("Who queries"):
        queries = [*daily([21, 22], "SELECT mood FROM board", user="bi"), record(23, "SELECT * FROM board", "ann")]
        ingest(neo4j_server, tmp_path, queries, "--track-queries")
    if title.startswith("Who owns"):
        (tmp_path / "notes.toml").write_text('[owners]\n"shop.b*" = "directors"')
        invoke(neo4j_server, "annotate", str(tmp_path / "notes.toml"))
    if "costs" in title:
        runs = daily([21, 22], "INSERT OVERWRITE mailing SELECT address FROM signups")
        ingest(neo4j_server, tmp_path, [(time, line.replace("|Time=0|", "|Time=2500|")) for time, line in runs])
    names, columns, expected = ANSWERS[title]
    rows, unbounded = read(driver, title, **names)
    assert [" ".join(cell(row[column]) for column in columns.split()) for row in rows] == expected
    assert not [operator for operator in unbounded if "Scan" not in operator]  # tiny graphs may scan


def test_a_number_comes_with_its_expression_and_views(driver):
    play(driver, HISTORY)
    rows, _ = read(driver, "Where this number comes from", column="revenue.total")
    assert "price * rate" in rows[0]["expression"]
    assert "sum(" in rows[-1]["expression"]
    assert rows[-1]["via"] == [full("big"), full("paid")]


def test_recipes_end_in_a_graph_where_everything_feeds_everything(driver):
    tables = [f"t{number}" for number in range(12)]
    union = " UNION ALL ".join(f"SELECT a FROM {table}" for table in tables)
    statements = [f"CREATE TABLE {table} (a INT)" for table in tables] + [f"INSERT INTO {t} {union}" for t in tables]
    play(driver, {0: ";\n".join(statements)})
    sizes = {title: len(read(driver, title, table="t0", column="t0.a", target="t1.a")[0]) for title in recipes()}
    assert list(sizes.values()) == [12, 12, 12, 12, 0, 0, 144, 12, 12, 1, 0, 12, 0, 0, 1, 0, 0, 0]


def test_a_scan_and_a_listing_of_paths_are_recognised(driver):
    _, unbounded = profiled(driver, "MATCH path = (:Table)-[:FEEDS*]->(t) RETURN path")
    assert unbounded == ["NodeByLabelScan", "VarLengthExpand(All)"]
