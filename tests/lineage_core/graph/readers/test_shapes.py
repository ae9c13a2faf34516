"""What a reader keeps of its queries, and how a change is judged by that."""

import pytest

from consumer.query.impact import change_of, impact_on_files
from lineage_core.analysis import Analysis
from lineage_core.graph.readers.records import LinkKey
from lineage_core.model.options import DAY, HOUR, Options
from lineage_core.model.runs import Cost, total_cost
from tests.lineage_core.graph.describing import START, event
from tests.lineage_core.graph.readers.counting import SHOP, counted, links, query

DROP_TOWN = "ALTER TABLE shop DROP COLUMN town"
ADD_TO_SHOP = "ALTER TABLE shop ADD COLUMN id INT"
DBT_TEST = '/* {"app": "dbt", "node_id": "test.p.town"} */ SELECT count(*) FROM shop WHERE town IS NULL'


def judged(change, *events, last_day=100, **options):
    """Return whether each reader breaks, with its state, and the caveats on queries."""
    options = Options(track_queries=True, **options)
    analysis = Analysis(options)
    analysis.apply([event(SHOP), *events, query("SELECT 1", last_day)])
    answer = impact_on_files(analysis, options, [change_of(change, "db")])
    doubts = {one.get("reason") or one["code"] for one in answer["caveats"]}
    return [(one["breaks"], one["state"]) for one in answer["readers"]], {one for one in doubts if "quer" in one}


def one_offs(count, day):
    return [query(f"SELECT id AS n{number} FROM sale", day + number / 1000) for number in range(count)]


def test_a_shape_has_its_runs_and_costs_by_day():
    runs = [query(f"SELECT id FROM sale WHERE net > {day}0", day, cost=Cost(5, 2, None)) for day in (1, 3, 3.25)]
    (reader,) = counted(*runs, query("SELECT town FROM shop", 3)).readers.values()
    shape = next(shape for shape in reader.shapes.values() if "net" in shape.query.sql)
    assert (len(reader.shapes), shape.runs.total, shape.runs.days(START + 3 * DAY)[0].runs) == (2, 3, 2)
    assert total_cost(day.cost for day in reader.runs.days(START + 2 * DAY)) == Cost(10, 4, None)


def test_a_link_gives_the_queries_of_a_period_and_keeps_90_days():
    counts = counted(*(query("SELECT id FROM sale", day) for day in (1, 50, 120, 120.01, 122)))
    (reader,) = counts.readers.values()

    def between(first, last):
        return reader.queries_between(LinkKey("default_catalog.db.sale", "id"), START + first, START + last)

    assert len(links(counts)["sale"].daily) == 91
    assert [between(first * DAY, last * DAY) for first, last in ((49, 121), (51, 119), (0, 2), (123, 124))] == [
        3,
        0,
        None,
        0,
    ]
    assert between(120 * DAY + 2 * HOUR, 120 * DAY + 3 * HOUR) == 0


@pytest.mark.parametrize(
    ("sql", "change"),
    [
        ("SELECT * FROM shop UNION ALL SELECT id, 'x' FROM sale", ADD_TO_SHOP),
        ("SELECT * FROM shop UNION ALL SELECT id, 'x' FROM sale", DROP_TOWN),
        ("SELECT id FROM sale JOIN shop USING (shop)", ADD_TO_SHOP),
        ("SELECT gross FROM valid", "ALTER TABLE sale DROP COLUMN net"),
    ],
)
def test_any_of_a_readers_queries_can_break(sql, change):
    assert judged(change, query(sql, 99), *one_offs(3, 99.5)) == ([(True, "active")], set())


@pytest.mark.parametrize(("filling", "breaks"), [("SELECT shop, town FROM shop", True), ("SELECT * FROM shop", False)])
def test_what_fills_a_readers_temporary_table_is_checked_too(filling, breaks):
    same = {"connection": "c"}
    log = [event(f"CREATE TEMPORARY TABLE w AS {filling}", 99, **same), query("SELECT * FROM w", 99.1, **same)]
    assert judged(DROP_TOWN, *log, event("DROP TEMPORARY TABLE w", 99.2, **same)) == ([(breaks, "active")], set())


@pytest.mark.parametrize(
    ("days", "state"), [([50], "dormant"), ([1, 50], "active"), (range(60, 80), "stopped"), (range(60, 99), "active")]
)
def test_a_reader_has_the_state_of_the_query_that_breaks(days, state):
    log = [*(query("SELECT town FROM shop", day) for day in days), query("SELECT shop FROM shop", 99)]
    assert judged(DROP_TOWN, *log)[0] == [(True, state)]


@pytest.mark.parametrize(
    "sql", [DBT_TEST, "SELECT town FROM shop LIMIT 0", "SELECT max(town) FROM (SELECT * FROM shop) s WHERE 1 = 0"]
)
def test_a_check_needs_nothing_and_breaks_only_on_a_column(sql):
    assert not any(link.needed_at for link in links(counted(query(sql))).values())
    assert judged(DROP_TOWN, query(sql, 99))[0] == [(True, "active")]
    assert judged("DROP TABLE shop", query(sql, 99))[0] == []
    assert judged("ALTER TABLE shop RENAME store", query(sql, 99))[0] == [(True, "active")]


@pytest.mark.parametrize(
    "sql", ["SELECT 1 FROM shop LIMIT 1", "SELECT count(*) FROM shop", "SELECT EXISTS (SELECT * FROM shop)"]
)
def test_a_query_of_rows_alone_is_no_check(sql):
    assert links(counted(query(sql)))["shop"].needed_at


def test_past_the_limit_the_oldest_shapes_go_and_the_answer_says_so():
    log = [query("SELECT town FROM shop", 98), *one_offs(3, 99)]
    assert judged(ADD_TO_SHOP, *log, max_query_shapes=4) == ([], set())
    assert judged(ADD_TO_SHOP, *log, max_query_shapes=3) == ([], {"queries_not_kept"})
    assert judged(DROP_TOWN, *log, max_query_shapes=3) == ([(True, "active")], set())
    assert judged(ADD_TO_SHOP, *log, max_query_shapes=3, last_day=200) == ([], set())


def test_a_daily_query_outlasts_a_burst_of_newer_ones():
    log = [*(query("SELECT town FROM shop", day) for day in (97, 98)), *one_offs(9, 98.5)]
    assert judged(ADD_TO_SHOP, *log, max_query_shapes=3) == ([], set())


@pytest.mark.parametrize("unread", [query("?", 99), query("SELECT town,", 99, cut=True), query("EXECUTE p", 99)])
def test_a_query_that_shows_no_table_may_have_read_any(unread):
    assert judged(DROP_TOWN, unread) == ([], {"unreadable_query"})


def test_excluded_users_may_have_read_any_table():
    assert judged(DROP_TOWN, excludes_users=True) == ([], {"queries_not_watched"})


def test_a_long_list_of_pairs_is_read_and_a_huge_query_is_noted():
    pairs = ", ".join(f"({number}, 'x')" for number in range(30_000))
    huge = "SELECT " + ", ".join(["town"] * 40_000) + " FROM shop"
    counts = counted(query(f"SELECT id FROM sale WHERE (shop, net) IN ({pairs})"), query(huge))
    assert links(counts).keys() == {"sale", "sale.id", "sale.shop", "sale.net"}
    assert counts.notes.keys() == {("default_catalog.db.shop", "too_large")}


@pytest.mark.parametrize(("value", "blank"), [("1555010{}", "0"), ("'kim{}@example.org'", "''")])
def test_an_optional_filter_keeps_only_whether_it_is_on(value, blank):
    values = [*(value.format(number) for number in range(9)), blank]
    counts = counted(*(query(f"SELECT id FROM sale WHERE {one} = {blank} OR net = {one}") for one in values))
    (reader,) = counts.readers.values()
    assert sorted(shape.runs.total for shape in reader.shapes.values()) == [1, 9]
    assert "1555" not in repr(reader) and "kim" not in repr(reader)
