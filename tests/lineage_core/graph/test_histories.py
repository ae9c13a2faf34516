"""What must hold of the graph after any history."""

import random

import pytest

from lineage_core.analysis import Analysis
from lineage_core.model.options import Options
from lineage_core.resolution.resolver import Resolver
from tests.lineage_core.graph.histories import history

SEEDS = range(12)
RESOLVER = Resolver(Options())  # shared, since parsing is most of the cost and the histories repeat statements


def check_invariants(graph):
    tables = {table["id"]: table for table in graph["tables"]}
    owners = {column["id"]: table["id"] for table in graph["tables"] for column in table["columns"]}
    jobs = {job["id"]: job for job in graph["jobs"]}
    feeds = {(edge["source"], edge["target"]) for edge in graph["table_edges"]}

    assert not [key for key in tables if "__dbt" in key]
    for edge in graph["column_edges"]:
        assert (owners[edge["source"]], owners[edge["target"]]) in feeds
    for edge in graph["influences"]:
        assert (owners[edge["source"]], edge["target"]) in feeds
    for edge in graph["table_edges"]:
        assert {jobs[key]["writes"][0] for key in edge["jobs"]} == {edge["target"]}
        assert edge["source"] in tables

    useful = {key for key, table in tables.items() if not table["dropped"]}
    while more := {source for source, target in feeds if target in useful} - useful:
        useful |= more
    assert {target for _, target in feeds} <= useful


@pytest.mark.parametrize("seed", SEEDS)
def test_edges_join_present_columns_have_jobs_and_lead_to_a_live_table(seed):
    analysis = Analysis(Options(), RESOLVER)
    for event in history(seed, 100, late_share=0.1 * (seed % 2)):
        (outcome,) = analysis.apply([event])
        assert not outcome.unreadable
        check_invariants(analysis.to_dict())


@pytest.mark.parametrize("seed", SEEDS)
def test_replaying_any_stretch_changes_nothing(seed):
    log, rng = history(seed, 100), random.Random(seed)
    analysis = Analysis(Options(), RESOLVER)
    analysis.apply(log)
    before = analysis.to_dict()
    for _ in range(4):
        start = rng.randrange(len(log))
        analysis.apply(log[start : rng.randrange(start, len(log)) + 1])
    assert analysis.to_dict() == before
