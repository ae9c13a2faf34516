"""Where `ingest` ends its transactions makes no difference to the graph."""

from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from consumer.cli import cli
from consumer.pipeline import ingest
from consumer.query.graph import current_graph
from lineage_core.analysis import Analysis
from lineage_core.model.options import Options
from tests.consumer.pipeline.records import records
from tests.consumer.pipeline.stored import counted_queries, empty
from tests.lineage_core.graph.describing import event


def test_batches_cut_short_give_the_graph_of_one_batch(environment, driver, tmp_path, monkeypatch):
    steps = ("DROP TABLE IF EXISTS t{0}", "CREATE TABLE t{0} AS SELECT a FROM s", "SELECT a FROM t{0}")
    log = records("CREATE TABLE s (a INT)", *(step.format(run % 2) for run in range(4) for step in steps))
    (path := tmp_path / "fe.audit.log").write_bytes(b"\n".join(log))
    commits, write = [], ingest.readers.write
    monkeypatch.setattr(ingest.readers, "write", lambda tx, counts: commits.append(1) or write(tx, counts))
    monkeypatch.setattr(ingest, "_CHUNK_RECORDS", 3)
    results = []
    for seconds in (60, 0):
        empty(driver)
        commits.clear()
        monkeypatch.setattr(ingest, "_ANALYSIS_SECONDS", seconds)
        done = CliRunner().invoke(cli, ["ingest", "--track-queries", str(path)], env=environment)
        assert done.exit_code == 0, done.output
        results.append((done.output, current_graph(driver), counted_queries(driver)[0]))
    assert results[0] == results[1]
    assert (results[1][2], len(commits)) == (4, 4)


@pytest.mark.parametrize(("is_undisturbed", "chunks"), [(True, 3), (False, 1)])
def test_a_batch_is_cut_shorter_once_another_writer_has_had_a_turn(monkeypatch, is_undisturbed, chunks):
    monkeypatch.setattr(ingest, "_SECONDS_IN_TURNS", -1)
    transaction = SimpleNamespace(graph=Analysis(Options()).graph, is_undisturbed=is_undisturbed)
    batch = ingest._Batch([[event(f"CREATE TABLE t{number} (a INT)")] for number in range(3)], None, 60)
    assert len(batch.apply(transaction)) == batch.taken == chunks


def test_a_copy_of_a_query_is_counted_as_a_repeat_in_whichever_batch_it_falls(
    environment, driver, tmp_path, monkeypatch
):
    create, query, other = records("CREATE TABLE s (a INT)", "SELECT a FROM s", "CREATE TABLE t (a INT)")
    (path := tmp_path / "fe.audit.log").write_bytes(b"\n".join([create, query, query, other]))
    monkeypatch.setattr(ingest.Ingestion, "_chunks", lambda _, events: ([one] for one in events))
    for seconds in (60, 0):
        empty(driver)
        monkeypatch.setattr(ingest, "_ANALYSIS_SECONDS", seconds)
        done = CliRunner().invoke(cli, ["ingest", "--track-queries", str(path)], env=environment)
        assert done.output.splitlines()[1:] == ["Repeated, or already in the graph: 1", "Queries counted: 1"]
        assert counted_queries(driver)[0] == 1
