import json

import pytest

from consumer.files import scripts
from lineage_core import analyze
from lineage_core.syntax.client import as_sql
from lineage_core.syntax.script import split
from tests.consumer.files.test_analyze import arrows, graph_of, run
from tests.consumer.files.test_inputs import read

DUMP = "-- 订单\nUSE raw;\n" + "".join(
    f"INSERT INTO t{number} SELECT ';\n', a FROM s; {'USE dw;;' * (number == 250)}\n" for number in range(450)
)
# What the first release gave. A graph holds hashes of these, and knows a replay by them.
DUMP_KEYS = [
    ("cce72ea78856a91f8ecece54/1/0", "-- 订单"),
    ("cce72ea78856a91f8ecece54/1/8064", "USE raw;"),
    ("cce72ea78856a91f8ecece54/1/16190", "USE raw; USE dw;"),
]


def keyed_statements(events):
    return {
        (event.key, place, statement.text.strip())
        for event in events
        for place, statement in enumerate(split(as_sql(event.sql)), event.first_place)
        if statement.text.strip().startswith("INSERT")
    }


@pytest.fixture
def in_small_pieces(monkeypatch):
    monkeypatch.setattr(scripts, "BLOCK_CHARACTERS", 7)
    monkeypatch.setattr(scripts, "EVENT_CHARACTERS", 30)


def test_the_keys_of_a_script_stay_the_same_however_finely_it_is_read(tmp_path, request):
    (tmp_path / "a.sql").write_text(DUMP, encoding="utf-8")
    whole = read(tmp_path / "a.sql")
    assert [(event.key, event.sql.partition("\n")[0]) for event in whole] == DUMP_KEYS
    request.getfixturevalue("in_small_pieces")
    pieces = read(tmp_path / "a.sql")
    assert len(pieces) > 400
    assert keyed_statements(pieces) == keyed_statements(whole)


def test_a_script_is_keyed_by_its_content_and_counts_each_time_it_is_named(tmp_path):
    for name in "ab":
        (tmp_path / name).write_text("ALTER TABLE a SWAP WITH b")
    first, second = read(tmp_path / "a", tmp_path / "a")
    assert second.key != first.key == read(tmp_path / "b")[0].key


@pytest.mark.usefixtures("in_small_pieces")
def test_a_script_in_pieces_keeps_its_session_its_delimiter_and_its_line_numbers():
    script = """
    # it's a comment; with a semicolon
    SET CATALOG lake; USE raw;
    CREATE TEMPORARY TABLE held AS SELECT a FROM s WHERE b = ';
    ';
    DELIMITER //
    CREATE TABLE t AS SELECT a FROM held //
    USE dw //
    CREATE TABLE u AS SELECT a FROM raw.t; CREATE TABLE v AS SELECT a FROM u //
    DELIMITER ;
    CREATE TABLE w AS SELECT a FROM v\\G
    INSERT INTO;
    """
    graph, expected = graph_of(script), analyze(script).to_dict()
    assert graph["column_edges"] == expected["column_edges"]
    assert len(graph["column_edges"]) == 4
    assert graph["problems"][0]["message"] == expected["problems"][0]["message"]
    assert graph["problems"][0]["message"].startswith("line 12,")


def test_variables_fill_placeholders_and_make_it_another_script(tmp_path):
    script = "CREATE TABLE ${env}_dw.t AS SELECT a FROM {{ source }} WHERE dt = ${dt}"
    assert arrows(graph_of(script, "--var", "env=prod", "--var", "source=raw.s")) == ["raw.s > prod_dw.t"]
    (tmp_path / "a.sql").write_text(script)
    assert len({read(tmp_path / "a.sql", variables={"env": env})[0].key for env in ("prod", "test")}) == 2
    refused = run("-", "--var", "env", text=script)
    assert (refused.exit_code, "NAME=VALUE" in refused.stderr) == (2, True)


def test_the_run_folder_of_a_dbt_project(tmp_path):
    models = tmp_path / "target/run/shop/models"
    models.mkdir(parents=True)
    (models / "a_report.sql").write_text("\n  create table `dw`.`report__dbt_tmp`\n  as select * from `dw`.`orders`")
    (models / "orders.sql").write_text("create table `dw`.`orders__dbt_tmp` as select a from `raw`.`s`\n")
    graph = json.loads(run(tmp_path / "target/run", "--format", "json").stdout)
    assert arrows(graph) == ["dw.orders > dw.report", "raw.s > dw.orders"]
    assert [edge["target"] for edge in graph["column_edges"]] == [
        "default_catalog.dw.report.a",
        "default_catalog.dw.orders.a",
    ]
