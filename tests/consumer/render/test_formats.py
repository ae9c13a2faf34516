import json
import re
import sys
import unicodedata
from itertools import combinations
from textwrap import dedent

import pytest

from consumer.errors import UserError
from consumer.render import layout, page
from consumer.render.formats import FORMATS, render
from consumer.text import printable
from lineage_core.report.view_readers import view_reads
from tests.consumer.render.graphs import ODD_NAMES, SHOP, graph, layered, odd_graph


def page_data(source):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', render(source, "html"))[1])


def test_text_is_a_tree_for_each_target_with_problems_last():
    *trees, summary, problems = render(graph(SHOP), "text").split("\n\n")
    assert [tree.partition("\n")[0] for tree in trees] == [
        "db.mystery",
        "db.paid  [view]",
        "db.revenue",
        "db.staging  [dropped]",
    ]
    assert "id ← db.raw.id  [guessed]" in trees[0]
    assert trees[2] == dedent("""\
        db.revenue
        ├─ from
        │  └─ db.staging  [dropped, via db.paid]
        ├─ columns
        │  └─ total = sum(amount)
        │     └─ db.staging.amount  [aggregation, via db.paid]
        └─ influenced by
           └─ db.staging.state  [filter]""")
    assert summary == "5 tables, 4 jobs, 4 table edges, 8 column edges, 2 influences"
    assert re.fullmatch(r"1 problem\n└─ .*unknown_schema: .*mystery.*\n", problems)


def test_mermaid_draws_tables_and_a_views_readers():
    assert render(graph(SHOP), "mermaid") == dedent("""\
        flowchart LR
            n0["db.mystery"]
            n1(["db.paid<br>view"])
            n2["db.raw"]
            n3["db.revenue"]
            n4["db.staging<br>dropped"]
            n2 --> n0
            n2 --> n4
            n4 --> n1
            n4 -->|"via db.paid"| n3
            n1 -.->|"reads the view"| n3
            style n4 stroke-dasharray:4 4
        """)


@pytest.mark.parametrize("format", ["text", "mermaid", "html"])
def test_an_empty_graph_says_so(format):
    assert "No lineage" in render(graph("SELECT 1"), format)


@pytest.mark.parametrize("format", FORMATS)
def test_no_control_character_is_ever_printed(format):
    marks = {mark for mark in render(odd_graph(), format) if unicodedata.category(mark).startswith("C")}
    assert marks == {"\n"}


def test_odd_names_survive_in_json_and_text():
    source = odd_graph()
    source["problems"].append({"code": "undecodable", "message": "half a pair: \ud800", "place": None})
    assert json.loads(render(source, "json").encode()) == source
    lines = render(source, "text").encode().decode().splitlines()
    assert all(f"db.{printable(name)}" in lines for name in ODD_NAMES)
    assert "db.订单_明细" in lines


def test_mermaid_labels_hold_no_markup_and_decode_to_the_names():
    labels = re.findall(r'^    n\d+\["(.*)"\]$', render(odd_graph(), "mermaid"), re.MULTILINE)
    for label in labels:
        assert not re.search(r"[^\w .,]|__|direction ", re.sub(r"#\d+;", "", label))
    decoded = {re.sub(r"#(\d+);", lambda match: chr(int(match[1])), label) for label in labels}
    assert decoded == {f"db.{printable(name)}" for name in [*ODD_NAMES, "s"]}


def test_a_views_column_may_be_read_only_by_what_all_its_sources_reach_through_the_view():
    source = graph("""
        CREATE TABLE s (a INT, b INT, c INT);
        CREATE VIEW v AS SELECT a AS x, a + b AS y, c AS z FROM s;
        CREATE TABLE t AS SELECT x FROM v WHERE z > 0;
        CREATE TABLE direct AS SELECT a + b AS y FROM s WHERE c > 0""")
    links = [(link["source"], link["target"], link["certain"]) for link in view_reads(source)]
    db = "default_catalog.db."
    assert links == [(f"{db}v", f"{db}t", True), (f"{db}v.x", f"{db}t.x", False), (f"{db}v.z", f"{db}t", False)]


def test_in_100_tables_data_flows_rightwards_and_nothing_overlaps():
    source = layered(100)
    data = page_data(source)
    assert page_data(source) == data
    sizes, placed = data["sizes"], data["layouts"]["columns"]
    height = sizes["header"] + 2 * sizes["row"] + sizes["footer"]
    centres = dict(placed["centres"])
    assert len(centres) == 100
    assert all(centres[edge["source"]][0] < centres[edge["target"]][0] for edge in source["table_edges"])
    for (ax, ay), (bx, by) in combinations(centres.values(), 2):
        assert abs(ax - bx) >= placed["width"] or abs(ay - by) >= height
    passing = [point for *_, points in placed["routes"] for point in points]
    assert len(passing) > 50
    for x, y in passing:
        assert all(abs(x - bx) > placed["width"] / 2 or abs(y - by) > height / 2 for bx, by in centres.values())


@pytest.mark.parametrize(("limit", "value"), [("MAX_TABLES", 10), ("MAX_TABLE_PAIRS", 15)])
def test_a_graph_too_large_to_lay_out_keeps_its_hubs_and_says_so(monkeypatch, limit, value):
    monkeypatch.setattr(page, limit, value)
    data = page_data(layered(100))
    drawn = {table["id"] for table in data["tables"]}
    assert 5 < len(drawn) < 20
    assert "default_catalog.db.t2" in drawn
    assert f"Only the {len(drawn)} best-connected of 100 tables" in data["notes"][0]


def test_without_graphviz_only_the_page_is_refused_and_the_fix_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    assert "db.revenue" in render(graph(SHOP), "mermaid")
    with pytest.raises(UserError, match=r"apt install .*libxrender1"):
        render(graph(SHOP), "html")


def test_the_page_splits_names_and_leaves_out_a_dropped_table_that_nothing_touches():
    data = page_data(
        graph("""
        CREATE TABLE gone (a INT); DROP TABLE gone; CREATE TABLE t (a INT);
        INSERT INTO t SELECT a FROM FILES('path' = 's3://bucket/in/a.csv', 'format' = 'csv');
        INSERT INTO t SELECT a FROM hive.logs.clicks""")
    )
    assert {(table["place"], table["title"]) for table in data["tables"]} == {
        ("db.", "t"),
        ("hive.logs.", "clicks"),
        ("s3://bucket/", "in/a.csv"),
    }
    assert data["notes"] == []


@pytest.mark.parametrize(("tables", "side_by_side"), [(5, False), (60, True)])
def test_many_unconnected_tables_do_not_make_one_tall_strip(tables, side_by_side):
    data = page_data(graph(";".join(f"CREATE TABLE t{number} (a INT)" for number in range(tables))))
    assert (len({x for _, (x, _) in data["layouts"]["columns"]["centres"]}) > 1) == side_by_side


def test_in_a_tangle_only_the_shorter_links_are_routed_and_the_layers_stay(monkeypatch):
    pairs = sorted({(f"t{n}", f"t{(n * step + 1) % 30}") for n in range(30) for step in (1, 7, 11)})
    pairs = [(source, target) for source, target in pairs if source != target]

    def lay_out():
        placed = layout.lay_out({f"t{n}": 40 for n in range(30)}, pairs, width=100, gap=50, spacing=10)
        return [x for _, (x, _) in placed["centres"]], sum(len(points) for *_, points in placed["routes"])

    layers, passed = lay_out()
    assert passed > 100
    monkeypatch.setattr(layout, "MAX_LAYERS_PASSED", 20)
    same_layers, passed = lay_out()
    assert same_layers == layers
    assert 10 < passed <= 20
