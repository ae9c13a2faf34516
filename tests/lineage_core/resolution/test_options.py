import json

from lineage_core.model.events import Event
from tests.lineage_core.graph.describing import arrows, event, played

USING = (
    "CREATE TABLE l (x INT, id INT); CREATE TABLE r (id INT, y INT); CREATE TABLE t (c1 INT, c2 INT, c3 INT, c4 INT);"
)


def columns(script, **options):
    return arrows(played(event(script), **options).to_dict(), "column_edges")


def test_before_4_0_2_using_keeps_both_columns_in_place():
    found = columns(USING + "INSERT INTO t SELECT * FROM l JOIN r USING (id)", starrocks_version=(3, 5))
    assert found == {"l.x -> t.c1", "l.id -> t.c2", "r.id -> t.c3", "r.y -> t.c4"}


def test_before_4_0_2_the_bare_name_is_ambiguous():
    script = USING + "INSERT INTO t (c1, c2) SELECT id, r.id FROM l JOIN r USING (id)"
    graph = played(event(script), starrocks_version=(4, 0, 1)).to_dict()
    assert arrows(graph, "column_edges") == {"r.id -> t.c2"}
    assert [problem["code"] for problem in graph["problems"]] == ["ambiguous_column"]


def test_folding_all_catalogs_folds_ctes_too():
    script = "CREATE TABLE S (a INT); CREATE TABLE DB.T AS WITH Q AS (SELECT X.a FROM s x) SELECT a FROM q"
    assert columns(script, fold_case_catalogs=("*",)) == {"s.a -> t.a"}


def test_folding_a_named_catalog_leaves_the_others():
    assert columns("CREATE TABLE T AS SELECT a FROM Hive.ODS.S", fold_case_catalogs=("hive",)) == {
        "hive.ods.s.a -> T.a"
    }


def test_the_built_in_catalog_can_be_renamed():
    found = columns("CREATE TABLE t AS SELECT default_catalog.db.s.a FROM s", default_catalog_name="prod")
    assert found == {"prod.db.s.a -> prod.db.t.a"}


def test_an_excluded_table_is_neither_source_nor_target():
    script = "CREATE TABLE t AS SELECT s.a, h.b FROM s, hidden h; CREATE TABLE hidden AS SELECT a FROM s"
    assert columns(script, exclude_tables=("hid*",)) == {"s.a -> t.a"}


def test_literals_are_masked_unless_kept_and_credentials_never_stay():
    sql = (
        "INSERT INTO t /* note */ SELECT a + 77 AS x FROM FILES('path' = 's3://u:pw1@b/f', 'aws.s3.secret_key' = 'pw2')"
    )
    masked, kept = (played(event(sql), keep_literals=keep).to_dict() for keep in (False, True))

    assert masked["jobs"][0]["sql"].split() == (
        "INSERT INTO t SELECT a + ? AS x FROM FILES('path' = 's3://b/f', 'aws.s3.secret_key' = ?)".split()  # noqa: SIM905
    )
    assert "a + 77" in kept["jobs"][0]["sql"]
    assert "pw" not in json.dumps(kept)


def test_with_no_database_a_bare_name_is_reported():
    graph = played(Event(sql="INSERT INTO d.t SELECT a FROM s", time=0, key="k")).to_dict()
    assert (graph["table_edges"], [problem["code"] for problem in graph["problems"]]) == ([], ["unknown_schema"])
