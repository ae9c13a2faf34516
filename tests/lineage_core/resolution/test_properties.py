"""Ways of writing a query that must change no edge, and shortcuts that must change no answer."""

import random
import re

import pytest

from lineage_core import analyze
from lineage_core.analysis import Analysis
from lineage_core.graph.handlers.constants import stated
from lineage_core.model.options import Options
from lineage_core.resolution.resolver import Resolver
from lineage_core.syntax.relevance import harmless_opening, may_matter
from tests.lineage_core.graph.describing import event
from tests.lineage_core.graph.histories import history
from tests.lineage_core.resolution.queries import SETUP, Generator, spelled
from tests.lineage_core.syntax.fuzzing import SCRIPTS, STATEMENTS

GAPS = [" ", "\n", "\t", "\r\n", " \u3000", " /* FROM z; ' */ ", " -- , z `\n", "/*+ SET_VAR(x = 1) */"]
SPELLINGS = {
    "comments and white space": lambda tokens, rng: spelled(tokens, gap=lambda: rng.choice(GAPS)),
    "keyword case": lambda tokens, rng: spelled(tokens, keyword=lambda k: rng.choice([k.lower(), k.title()])),
    "backquotes": lambda tokens, rng: spelled(tokens, name=lambda name: rng.choice([name, f"`{name}`"])),
    "alias names": lambda tokens, rng: spelled(tokens, alias=lambda n: ["别名", "7d_", "Select_", "$"][n % 4] + str(n)),
    "a CTE around it": lambda tokens, rng: f"WITH s AS ({spelled(tokens)}) SELECT * FROM s",
    "a subquery around it": lambda tokens, rng: f"SELECT w.one, two FROM ({spelled(tokens)}) w (one, two)",
}


def edges(setup, query):
    graph = analyze(f"{setup} CREATE TABLE t (x, y) AS {query}").to_dict()
    assert {problem["code"] for problem in graph["problems"]} <= ({"unknown_schema"} if not setup else set())
    found = graph["table_edges"] + graph["column_edges"] + graph["influences"]
    return [{key: value for key, value in edge.items() if key not in ("jobs", "expression")} for edge in found]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_no_edge_changes_with(spelling):
    for seed in range(40):
        rng = random.Random(seed)
        tokens, _ = Generator(rng).query()
        expected = edges(SETUP, spelled(tokens))
        assert expected
        assert edges(SETUP, SPELLINGS[spelling](tokens, rng)) == expected, spelled(tokens)


def test_qualified_names_need_no_schema():
    for seed in range(40):
        query = spelled(Generator(random.Random(seed)).query()[0])
        assert edges("", query) == edges(SETUP, query), query


def with_other_literals(sql, rng):
    """Often ones that matter: ordinals, zeros, other paths and aliases, longer lists."""

    def other(found):
        literal = found[0]
        if rng.random() < 0.6:
            return literal
        if literal[0] == "'":
            return rng.choice(["'x'", "'y'", "'s3://b/2026/f'", "'s3://c/f'", "'path'"])
        return rng.choice(["0", "1", "2", "3", "1, 2", "p1"])

    return re.sub(r"'[^'\\]*'|(?<![\w.$])\d+(?![\w.])|\bp\d\b", other, sql)


def graphs_with_shortcuts_on_and_off(events):
    fast, slow = Resolver(Options()), Resolver(Options(), cache=False)
    on, off = Analysis(Options(), fast), Analysis(Options(), slow)
    for one in events:
        on.apply([one] if may_matter(one.sql, harmless_opening(one.sql)) else [])
        off.apply([one])
    assert (fast.hits > 0, slow.hits) == (True, 0)
    reports = on.to_dict(), off.to_dict()
    for report in reports:  # a statement that the filter dismisses is not checked for errors
        report["problems"] = [problem for problem in report["problems"] if problem["place"]]
    return reports


@pytest.mark.parametrize("seed", range(6))
def test_the_cache_and_the_early_filter_change_nothing_in_a_history(seed):
    on, off = graphs_with_shortcuts_on_and_off(history(seed, 400, late_share=0.05))
    assert on == off


@pytest.mark.parametrize("seed", range(3))
def test_the_cache_and_the_early_filter_change_nothing_when_literals_change(seed):
    rng = random.Random(seed)
    sources = [sql for sql in STATEMENTS if re.match(r"CREATE TABLE [lnrs] \(", sql)]
    statements = [sql for sql in STATEMENTS if re.search(r"[' (]\d|'", sql) and not re.match("USE|SET", sql)]
    fast, slow = Analysis(Options()), Analysis(Options(), Resolver(Options(), cache=False))
    for sql in rng.sample(statements, 70):
        for text in [rng.choice(sources), *(with_other_literals(sql, rng) for _ in range(5))]:
            one = event(text)
            on, off = (analysis.apply([one]) for analysis in (fast, slow))
            assert on == off, text
            assert may_matter(text, harmless_opening(text)) or not on[0].kinds
        assert fast.to_dict() == slow.to_dict(), sql


def test_the_sql_kept_for_a_repair_resolves_as_the_statement_did():
    resolver = Resolver(Options(), cache=False)
    for script in SCRIPTS:
        for case in script.split("-- case: ")[1:]:
            whole = script.partition("-- case: ")[0] + case.partition("\n")[2]
            if "/*+" in whole or "node_id" in whole:  # comments that say what a job replaces, which no repair asks
                continue
            # A skeleton is native SQL, whatever the dialect that its statement was written in.
            kept = [stated(one, resolver) for one in resolver.read(whole) if "sql_dialect" not in one.shape]
            skeletons = ";".join(one.skeleton for one in kept)
            original, again = analyze(whole).to_dict(), analyze(skeletons).to_dict()
            for name in ("table_edges", "column_edges", "influences"):
                assert [{**edge, "jobs": []} for edge in again[name]] == [{**e, "jobs": []} for e in original[name]]


def test_a_nightly_rebuild_under_a_view_resolves_nothing_anew():
    night = (
        "CREATE TABLE t__dbt_tmp AS SELECT a, b FROM s",
        "ALTER TABLE t RENAME t__dbt_backup",
        "ALTER TABLE t__dbt_tmp RENAME t",
        "DROP TABLE IF EXISTS t__dbt_backup",
        "CREATE OR REPLACE VIEW v AS SELECT a FROM t",
    )
    resolver = Resolver(Options())
    analysis = Analysis(Options(), resolver)
    analysis.apply([event("CREATE TABLE s (a INT, b INT); CREATE TABLE t (a INT, b INT)")])
    misses = []
    for day in range(1, 6):
        analysis.apply([event(sql, day=day + step / 1000) for step, sql in enumerate(night)])
        misses.append(resolver.misses)
    assert misses[-1] == misses[-3] > 0


def test_a_text_that_is_known_whole_gives_a_statement_of_its_own_each_time():
    resolver, sql = Resolver(Options()), "INSERT OVERWRITE t SELECT a FROM s"
    for _ in range(3):
        (statement,) = resolver.read(sql, succeeded=True)
        assert (statement.dynamic_overwrite, statement.tables) == (None, (("t",), ("s",)))
        statement.dynamic_overwrite = True
