"""Sequences in which each statement could set off work on all the earlier ones. Work is counted, not timed."""

import cProfile
import pstats

from lineage_core.analysis import Analysis
from lineage_core.model.options import Options
from lineage_core.resolution.resolver import Resolver
from tests.lineage_core.graph.describing import arrows, event


def test_a_chain_of_views_costs_about_the_same_with_its_dependants_first():
    views = [f"CREATE VIEW v{number + 1} AS SELECT a, b FROM v{number}" for number in range(100)]
    calls = []
    for order in (views, views[::-1]):
        analysis, profile = Analysis(Options()), cProfile.Profile()
        profile.runcall(analysis.apply, [event(";".join(["CREATE TABLE v0 (a INT, b INT)", *order]), logged=False)])
        calls.append(pstats.Stats(profile).total_calls)
        assert "v0.a -> v100.a" in arrows(analysis.to_dict(), "column_edges")
    assert calls[1] < 2 * calls[0]


def test_a_new_column_resolves_no_job_again_that_cannot_notice_it():
    resolver = Resolver(Options())
    analysis = Analysis(Options(), resolver)
    statements = ["CREATE TABLE s (a INT)", "CREATE TABLE t (x INT)"]
    for number in range(100):
        statements += [f"ALTER TABLE s ADD COLUMN c{number} INT", f"INSERT INTO t SELECT c{number} FROM s"]
    analysis.apply([event(sql, place / 1000) for place, sql in enumerate(statements)])
    assert len(arrows(analysis.to_dict(), "column_edges")) == 100
    assert resolver.hits + resolver.misses < 2 * len(statements)
