"""A dbt manifest as a change.

`manifest.json` was compiled by dbt-starrocks 1.12.2 on dbt-core 1.10.23, from a made-up project of 20 models, against a
stand-in server that has no tables. Only the fields that are read here were kept.
"""

import json
from pathlib import Path

import pytest
from msgspec.structs import replace

from consumer.errors import UserError
from consumer.files.dbt.manifest import is_manifest, read_manifest
from consumer.files.dbt.statements import manifest_events
from lineage_core.graph.impact import assess
from lineage_core.model.options import Options
from tests.lineage_core.graph.describing import event, played, short

MANIFEST = Path(__file__).with_name("manifest.json").read_text()
SOURCES = """
CREATE TABLE raw.orders (id INT, customer_id INT, product_id INT, net INT, tax INT, channel INT, status INT,
                         placed_at DATETIME);
CREATE TABLE raw.customers (id INT, email STRING, country_code STRING);
CREATE TABLE raw.products (id INT, title STRING, price INT, cost INT);
CREATE TABLE raw.payments (id INT, order_id INT, amount INT, method INT);
CREATE TABLE raw.refunds (id INT, order_id INT, amount INT);
CREATE TABLE mart.countries (code STRING, country STRING)
"""
CHANNEL_TEST = "test.shop.not_null_orders_channel.045561ca0a"
WITHOUT_CHANNEL = {"model.shop.orders": (" o.channel,", "")}
MENDED = {
    **WITHOUT_CHANNEL,
    "model.shop.order_events": ("channel, ", ""),
    "model.shop.by_channel": ("channel", "product_id"),
    CHANNEL_TEST: None,
}


def edited(edits):
    """Each edit replaces text in a node's SQL, or deletes the node."""
    manifest = json.loads(MANIFEST)
    for key, edit in edits.items():
        if edit is None:
            del manifest["nodes"][key]
        else:
            manifest["nodes"][key]["compiled_code"] = manifest["nodes"][key]["compiled_code"].replace(*edit)
    return json.dumps(manifest)


def impact(edits, *later):
    """Against a log in which dbt has built and tested the project as it was."""
    run = [
        replace(node, time=event("").time, logged=True, is_query=": model." not in node.place, user="dbt")
        for node in manifest_events(read_manifest(MANIFEST, "log"))
    ]
    analysis = played(event(SOURCES), *run, *(event(sql, 1) for sql in later), track_queries=True)
    assert not analysis.to_dict()["problems"]
    return assess(analysis.store, Options(), analysis.queries, manifest_events(read_manifest(edited(edits), "m")))


def broken(answer):
    readers = {one.reader.key.name for one in answer.readers if one.breaks}
    return {one.job.name or short(one.target) for one in answer.breaks} | readers


def test_an_unchanged_project_changes_nothing():
    answer = impact({}, "CREATE TABLE outside AS SELECT * FROM mart.orders")
    assert (answer.breaks, answer.ends, answer.affected, answer.readers, answer.unchecked) == ([], [], [], [], [])


def test_a_removed_column_breaks_the_models_tests_and_other_jobs_that_name_it():
    answer = impact(WITHOUT_CHANNEL, "CREATE TABLE outside AS SELECT channel FROM mart.orders_copy")
    models = {f"model.shop.{name}" for name in ("order_events", "by_channel", "top_channel")}
    assert broken(answer) == {*models, CHANNEL_TEST, "outside"}


def test_it_passes_once_its_readers_are_mended():
    assert not broken(impact(MENDED))


def test_a_deleted_model_ends():
    answer = impact({**MENDED, "model.shop.order_events": None})
    assert (broken(answer), [one.job.name for one in answer.ends]) == (set(), ["model.shop.order_events"])


def test_a_deleted_model_leaves_what_is_made_from_it_stale():
    answer = impact({"model.shop.order_events": None}, "CREATE TABLE outside AS SELECT * FROM mart.order_events")
    assert [one.job.name for one in answer.ends] == ["model.shop.order_events"]
    assert list(map(short, answer.affected)) == ["outside", "mart.order_events"]


def test_a_new_formula_affects_unchanged_models_and_what_lies_outside_the_project():
    outside = [f"CREATE TABLE of_{column} AS SELECT {column} FROM mart.daily_sales" for column in ("day", "gross")]
    answer = impact({"model.shop.orders": ("o.net + o.tax", "o.net")}, *outside)
    affected = set(map(short, answer.affected))
    assert ({"of_gross", "mart.daily_sales"} - affected, affected & {"of_day", "mart.orders"}) == (set(), set())
    assert [(short(one.table), one.column) for one in answer.redefined] == [("mart.orders", "gross")]


def test_a_source_that_the_graph_lacks_is_said_to_be_unchecked():
    answer = impact({"model.shop.stg_products": ("`products`", "`articles`")})
    assert not broken(answer)
    assert short(answer.unchecked[0].table) == "raw.articles"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (MANIFEST[:500], "is no dbt manifest: Invalid JSON"),
        ('{"results": []}', "is no dbt manifest: nodes"),
        ('{"nodes": {"model.p.m": {"resource_type": "model"}}}', "run `dbt compile`"),
        ('{"nodes": {"a": {"resource_type": "model", "depends_on": {"nodes": ["a"]}}}}', "depend on each other"),
        (MANIFEST.replace('"model"', '"Model"', 1), "has the resource_type 'Model'"),
        (MANIFEST.replace('"relation_name"', '"other"', 1), "has no relation_name"),
    ],
    ids=["cut", "another file", "only parsed", "cycle", "another kind", "no table"],
)
def test_a_bad_manifest_is_refused(text, cause):
    assert is_manifest(text)
    with pytest.raises(UserError, match=cause):
        read_manifest(text, "manifest.json")


def test_sql_is_no_manifest():
    assert not is_manifest("{{ config(materialized='view') }} SELECT 1")
