"""The layers and order of tables, and what an exported page holds."""

import json
import random
import re

import pytest

from consumer.render import page
from consumer.render.formats import render
from consumer.render.layout import lay_out
from tests.consumer.render.graphs import graph, layered


def page_data(source):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', render(source, "html"))[1])


def test_data_flows_rightwards_and_a_source_stands_just_before_its_reader():
    places = lay_out(["ab", "bc", "cd", "ed", "aa"])
    assert {table: place.layer for table, place in places.items()} == {"a": 0, "b": 1, "c": 2, "d": 3, "e": 2}


def test_wires_that_need_not_cross_do_not():
    places = lay_out(["sa", "sb", "sc", "az", "bx", "cy"])
    first, second = (sorted(layer, key=lambda table: places[table].order) for layer in ("abc", "xyz"))
    assert [{"a": "z", "b": "x", "c": "y"}[table] for table in first] == second


def test_any_tangle_is_laid_out_alike_each_time_with_no_link_inside_a_layer():
    """Some of these never end with the library's default ranking."""
    chance = random.Random(1)
    for _ in range(400):
        tables = range(chance.randint(2, 25))
        pairs = [chance.sample(tables, 2) for _ in range(chance.randint(1, 50))]
        places = lay_out(pairs)
        assert all(places[source].layer != places[target].layer for source, target in pairs)
    assert lay_out(pairs) == places


@pytest.mark.parametrize(("limit", "value"), [("MAX_TABLES", 10), ("MAX_TABLE_PAIRS", 15)])
def test_a_graph_too_large_to_lay_out_keeps_its_hubs_and_says_so(monkeypatch, limit, value):
    monkeypatch.setattr(page, limit, value)
    data = page_data(layered(50))
    drawn = {table["id"] for table in data["tables"]}
    assert 5 < len(drawn) < 20
    assert "default_catalog.db.t2" in drawn
    assert f"Only the {len(drawn)} best-connected of 50 tables" in data["notes"][0]


def test_a_dropped_table_that_nothing_touches_is_left_out():
    data = page_data(graph("CREATE TABLE gone (a INT); DROP TABLE gone; CREATE TABLE t (a INT)"))
    assert [table["name"] for table in data["tables"]] == ["t"]
    assert data["notes"] == []
