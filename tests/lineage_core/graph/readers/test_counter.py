import json
from contextlib import contextmanager

import pytest

from lineage_core.graph.readers.counter import QueryCounter
from lineage_core.model.markers import ANY_TABLE
from lineage_core.model.options import DAY, Options
from lineage_core.model.problems import DeadlineExceeded
from lineage_core.resolution.resolver import Resolver
from tests.lineage_core.graph.describing import START, event, short
from tests.lineage_core.graph.readers.counting import apply, counted, links, new_counter, query, totals

REDASH = "/* Username: kim@example.org, query_id: {}, Job ID: 1, Query Hash: 2 */ "


def notes(counts):
    return {(short(table), code): note.queries for (table, code), note in counts.notes.items()}


def days(counts):
    return [((start - START) / DAY, (end - START) / DAY) for start, end in counts.watched()]


def test_a_link_counts_the_queries_that_use_it():
    counts = counted(query("SELECT id FROM sale WHERE net > 1", 3), query("SELECT id FROM sale LIMIT 5", 2))
    found = {name: (link.queries, link.first_seen, link.last_seen) for name, link in links(counts).items()}
    both, one = (2, START + 2 * DAY, START + 3 * DAY), (1, START + 3 * DAY, START + 3 * DAY)
    assert found == {"sale": both, "sale.id": both, "sale.net": one}
    assert next(iter(counts.readers.values())).sql == "SELECT id FROM sale WHERE net > ?"


def test_a_column_that_only_a_star_brings_is_not_named():
    found = links(counted(query("SELECT * FROM (SELECT * FROM shop) d ORDER BY town")))
    assert (found["shop.town"].access.named, found["shop.shop"].access.named) == (True, False)


def test_views_are_looked_through_to_what_feeds_the_used_columns_or_chooses_the_rows():
    found = links(counted(query("SELECT total FROM by_shop")))
    assert {name: "+".join(sorted(map(short, link.access.via))) for name, link in found.items()} == {
        **dict.fromkeys(["by_shop", "by_shop.total"], ""),
        **dict.fromkeys(["valid", "valid.gross", "valid.shop"], "by_shop"),
        **dict.fromkeys(["sale", "sale.net", "sale.shop", "sale.void"], "by_shop+valid"),
    }
    assert {name for name, link in found.items() if link.access.direct} == {"by_shop", "by_shop.total"}


def test_every_column_under_a_views_distinct_decides_its_rows():
    counter = new_counter()
    apply(counter, event("CREATE VIEW pairs AS SELECT DISTINCT shop, net FROM sale", 1))
    counter.count([query("SELECT shop FROM pairs", 2)])
    assert "sale.net" in links(counter.counts)


def test_temporary_tables_and_variables_are_looked_through_on_their_own_connection():
    counter = new_counter()
    sql = "CREATE TEMPORARY TABLE picked AS SELECT id, net FROM sale; SET @t = (SELECT max(town) FROM shop)"
    apply(counter, event(sql, 1, connection="c1"))
    counter.count([query("SELECT net, @t FROM picked", 1.1, connection="c1")])
    assert links(counter.counts).keys() == {"sale", "sale.net", "shop", "shop.town"}


def test_a_materialized_view_used_by_rewriting_is_found_in_another_database():
    found = links(counted(query("SELECT sum(net) FROM sale", hit_mvs=("totals",))))
    assert found.keys() == {"sale", "sale.net", "mart.totals"}


def test_a_rewrite_to_an_unknown_view_is_noted_and_not_guessed():
    counts = counted(query("SELECT sum(net) FROM sale", hit_mvs=("other",)))
    assert (links(counts).keys(), notes(counts)) == ({"sale", "sale.net"}, {("sale", "unknown_schema"): 1})


def test_a_repeated_query_follows_a_change_to_its_view():
    counter = new_counter()
    counter.count([query("SELECT * FROM valid")])
    apply(counter, event("ALTER VIEW valid AS SELECT town FROM shop", 2))
    counter.take()
    counter.count([query("SELECT * FROM valid", 3)])
    assert links(counter.counts).keys() == {"valid", "valid.town", "shop", "shop.town"}


def test_a_query_counted_late_still_sees_the_columns_of_its_own_time():
    counter = new_counter()
    apply(counter, event("ALTER TABLE sale DROP COLUMN void; ALTER TABLE sale RENAME COLUMN net TO amount", 2))
    counter.count([query("SELECT * FROM sale", day) for day in (1, 3, 1.5)])
    found = {name: link.queries for name, link in links(counter.counts).items()}
    assert found == {"sale": 3, "sale.id": 3, "sale.shop": 3, "sale.net": 2, "sale.void": 2, "sale.amount": 1}


def test_each_query_of_a_batch_counts_where_it_ran():
    counts = counted(query("SELECT town FROM shop; USE mart; DROP TABLE x; SELECT net FROM totals"))
    assert links(counts).keys() == {"shop", "shop.town", "mart.totals", "mart.totals.net"}
    assert counts.counted == 2


def test_the_connection_s_dialect_counts():
    counter = new_counter()
    apply(counter, event("SET sql_dialect = 'trino'", 1, connection="c1"))
    counter.count([query('SELECT "town" FROM shop', 1.1, connection="c1")])
    assert "shop.town" in links(counter.counts)


def test_queries_of_no_table_or_of_excluded_ones_make_no_reader():
    texts = ("SELECT now()", "SELECT * FROM information_schema.tables", "SELECT town FROM shop")
    counts = counted(*map(query, texts), exclude_tables=("shop",))
    assert (counts.readers, counts.notes) == ({}, {})


def test_the_authorized_user_is_the_reader_and_no_person_or_literal_is_kept():
    counts = counted(query(REDASH.format(5) + "SELECT id FROM sale WHERE net = 4711", authorized_user="bo"))
    assert totals(counts) == {("bo", "redash", "5"): 1}
    assert not any(secret in json.dumps(counts.rows()) + repr(counts.readers) for secret in ("kim", "4711"))


def test_past_the_limit_new_readers_count_under_their_user():
    counts = counted(*(query(REDASH.format(n) + "SELECT id FROM sale") for n in (1, 2, 3, 4, 1)), max_readers=2)
    assert totals(counts) == {("ann", "redash", "1"): 2, ("ann", "redash", "2"): 1, ("ann", None, None): 2}


def test_a_second_record_of_one_query_is_not_counted():
    assert counted(*[query("SELECT id FROM sale")] * 2).counted == 1


def test_executions_take_their_client_from_the_preparing_record():
    same = {"connection": "c1", "prepared_id": "7"}
    counts = counted(
        query(REDASH.format(5) + "SELECT id FROM sale WHERE net = ?", is_prepare=True, **same),
        query("SELECT `db`.`sale`.`id` FROM `db`.`sale` WHERE `db`.`sale`.`net` = 3", **same),
        query("SELECT id FROM sale", connection="c2", prepared_id="7"),
    )
    assert totals(counts) == {("ann", "redash", "5"): 1, ("ann", None, None): 1}


def test_execute_runs_what_its_connection_prepared():
    counts = counted(
        query("PREPARE p FROM 'SELECT town FROM shop WHERE shop = ?'", connection="c1", is_prepare=True),
        query("EXECUTE p USING @k", connection="c1"),
        query("/* again */ EXECUTE p USING @k", connection="c1"),
        query("EXECUTE p USING @k", connection="c2"),
    )
    assert {name: link.queries for name, link in links(counts).items()} == {"shop": 2, "shop.town": 2, "shop.shop": 2}
    assert counts.unreadable == 1


def test_a_query_that_cannot_be_read_is_noted_on_its_tables_and_those_behind_its_views():
    counts = counted(query("SELECT id FROM valid WHERE WHERE"), query("SELECT town FROM shop WHERE to", cut=True))
    assert notes(counts) == {("valid", "syntax_error"): 1, ("sale", "syntax_error"): 1, ("shop", "truncated"): 1}
    assert (counts.unreadable, counts.readers) == (2, {})


@pytest.mark.parametrize(
    ("sql", "bears_on_all"),
    [
        ("SELECT town FROM sho", True),
        ("WITH w AS (SELECT 1 AS k) SELECT (SELECT k FROM w), net,", True),
        ("SELECT 1 FROM shop, " + ", ".join(f"t{number}" for number in range(100)), True),
        ("SELECT town FROM shop JOIN other ON", True),
        ("WITH w AS (SELECT town FROM shop WHERE shop IN (1, 2", True),
        ("SELECT town FROM shop WHERE shop = 1 UNION ALL SELECT", True),
        ("SELECT town FROM shop JOIN other USING (shop) WHERE shop IN (1, 2", False),
        ("SELECT town FROM shop WHERE shop IN (SELECT max(net), ", True),
        ("SELECT town FROM shop WHERE EXISTS (SELECT 1 FROM sale JOIN oth", True),
        ("SELECT town FROM shop WHERE shop IN (SELECT id FROM sale WHERE net IN (1, 2", False),
        ("SELECT town FROM shop WHERE shop IN (SELECT id FROM sale) AND town IN (", False),
        ("SELECT k FROM hive.logs.hits WHERE", False),
    ],
)
def test_a_cut_query_bears_on_every_table_unless_it_shows_its_own(sql, bears_on_all):
    assert ((ANY_TABLE, "truncated") in counted(query(sql, cut=True)).notes) == bears_on_all


@pytest.mark.parametrize("sql", ["SELECT id, net", "SELECT id,", "SELECT sum(s.net", "SELECT id, 'a", "SELECT *"])
def test_a_query_that_ran_and_stops_before_from_was_cut(sql):
    assert [table for table, _ in counted(query(sql)).notes] == [ANY_TABLE]


@pytest.mark.parametrize(
    "sql", ["SELECT 1", "SELECT @@version, @v", "SELECT current_user, now()", "SELECT count(*)", "SELECT 1 a, a + 1"]
)
def test_a_query_that_needs_no_table_was_not_cut(sql):
    assert counted(query(sql)).notes == {}


def test_a_set_reads_its_subqueries_though_nothing_uses_the_variable():
    counts = counted(query("SET @n = 1, @m = (SELECT max(net) FROM sale WHERE id IN (1, 2)) + 1"))
    assert (links(counts).keys(), counts.counted, counts.notes) == ({"sale", "sale.net", "sale.id"}, 1, {})


def test_a_query_that_passes_the_deadline_is_unreadable():
    @contextmanager
    def deadline():
        yield
        raise DeadlineExceeded

    counter = QueryCounter(new_counter().store, Options(), Resolver(Options()), deadline)
    counter.count([query("SELECT id FROM sale")])
    assert notes(counter.counts) == {("sale", "too_large"): 1}


@pytest.mark.parametrize("step", ["read_queries", "resolve_read"])
def test_a_bug_on_one_query_stops_nothing_but_an_outage_is_raised(step, monkeypatch):
    counter, real, errors = new_counter(), getattr(Resolver, step), [KeyError("a value")]

    def failing(*arguments, **named):
        if errors:
            raise errors.pop()
        return real(*arguments, **named)

    monkeypatch.setattr(Resolver, step, failing)
    counter.count([query("SELECT id FROM sale"), query("SELECT town FROM shop")])
    assert notes(counter.counts) == {("sale", "undecodable"): 1}
    assert links(counter.counts).keys() == {"shop", "shop.town"}
    errors.append(ConnectionError())
    with pytest.raises(ConnectionError):
        counter.count([query("SELECT net FROM sale")])


def test_an_unknown_schema_keeps_the_table_link_and_is_noted():
    counts = counted(query("SELECT * FROM old o WHERE o.k > 0"))
    assert (links(counts).keys(), notes(counts)) == ({"old", "old.k"}, {("old", "unknown_schema"): 1})


def test_a_silence_is_watched_but_one_stray_old_record_adds_nothing():
    assert days(counted(event("COMMIT", 1), query("SELECT 1", 5), event("COMMIT", -400))) == [(1, 5)]


def test_files_more_than_a_day_apart_leave_a_gap():
    places = {1: "a.log:1", 4: "a.log:2", 4.5: "b.log:1", 9: "c.log:1", 10: "c.log:2"}
    assert days(counted(*(query("SELECT 1", day, place=place) for day, place in places.items()))) == [(1, 4.5), (9, 10)]


def test_a_batch_that_is_sent_again_after_a_commit_is_not_counted():
    counter, batch = new_counter(), [query("SELECT id FROM sale", day) for day in (1, 2)]
    counter.count(batch)
    assert counter.take().counted == 2
    counter.count(batch)
    assert counter.counts.counted == 0
    counter.discard()
    counter.count(batch)
    assert counter.counts.counted == 2
