import pytest

from consumer.doctor import graph as doctor
from consumer.errors import UserError
from consumer.query.graph import current_graph
from consumer.settings import Settings
from consumer.store import recorded
from consumer.store.writer import GraphWriter
from lineage_core.model.options import Options
from tests.consumer.store.saved_graphs import restore
from tests.consumer.store.writing import new_writer, write
from tests.lineage_core.graph.describing import arrows, event


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("fold_case_catalogs", "*"),
        ("scratch_tables", "tmp_*"),
        ("exclude_tables", "audit"),
        ("exclude_databases", "lab"),
        ("starrocks_version", "3.3"),
        ("sql_dialect", "trino"),
        ("dynamic_overwrite", True),
        ("zero_scan_is_empty", True),
    ],
)
def test_each_setting_that_bears_on_ids_or_meaning_is_recorded(name, value):
    stored = recorded.RecordedSettings()
    stored.record(Settings(), None)
    stored = recorded.RecordedSettings.from_json(stored.to_json())
    assert (list(stored.disagreements(Settings(**{name: value}))), stored.disagreements(Settings())) == ([name], {})


def test_a_changed_setting_is_refused_until_it_is_adopted(driver):
    name, value = "fold_case_catalogs", "*"
    running = new_writer(driver)
    with pytest.raises(
        UserError, match=f"LINEAGE_{name.upper()} is .*LINEAGE_ADOPT_SETTINGS={name}.*rebuild.*DDL dumps"
    ):
        new_writer(driver, Settings(**{name: value}))

    new_writer(driver, Settings(**{name: value}, adopt_settings=name))
    new_writer(driver, Settings(**{name: value}))
    with pytest.raises(UserError, match=f"LINEAGE_{name.upper()}"):
        write(running, event("CREATE TABLE t (a INT)"))


def test_what_changes_no_meaning_is_not_refused(driver):
    new_writer(driver, Settings(scratch_tables="a_*,b_*"))
    changed = Settings(scratch_tables="B_*,a_*", keep_literals=True, retire_after_days=7, track_queries=True)
    assert new_writer(driver, changed).options.retire_after_days == 7
    new_writer(driver, applies_sql=False)


def test_clusters_share_a_graph_but_a_topic_keeps_its_cluster(driver):
    east, west = Settings(default_catalog_name="east"), Settings(default_catalog_name="west", fold_case_catalogs="*")
    GraphWriter(driver, east).prepare(topic="kafka/east")
    with driver.session() as session:
        assert recorded.options_for(session, Settings()).default_catalog_name == "east"
    GraphWriter(driver, west).prepare(topic="kafka/west")
    GraphWriter(driver, east).prepare(topic="kafka/east")

    with pytest.raises(UserError, match=r"LINEAGE_DEFAULT_CATALOG_NAME is default_catalog, but .* east"):
        GraphWriter(driver, Settings()).prepare(topic="kafka/east")
    with driver.session() as session:
        assert recorded.catalog_names(session) == ["east", "west"]
        assert recorded.options_for(session, Settings(default_catalog_name="west")).fold_case_catalogs == ("*",)
        with pytest.raises(UserError, match="one of east, west"):
            recorded.options_for(session, Settings())


def test_a_graph_keeps_the_scratch_default_that_it_was_built_with(driver):
    assert "__temp_*" in Options().scratch_tables
    restore(driver, "history-1")
    new_writer(driver, applies_sql=False)
    sql = "CREATE TABLE __temp_x AS SELECT id FROM orders; CREATE TABLE x AS SELECT id FROM __temp_x"
    write(new_writer(driver), event(sql, 2))
    assert "__temp_x -> x" in arrows(current_graph(driver))


def test_doctor_names_a_setting_that_run_would_refuse(driver, neo4j_server):
    new_writer(driver)
    settings = Settings(neo4j_uri=neo4j_server.uri, neo4j_password=neo4j_server.password, sql_dialect="trino")
    assert ["LINEAGE_SQL_DIALECT" in each.text for each in doctor.check(settings) if each.level == "failed"] == [True]
