"""The manual's lists of statements that are not followed."""

import re
from pathlib import Path

import pytest

from lineage_core.syntax.relevance import harmless_opening, may_matter
from tests.lineage_core.graph.describing import event, played

MANUAL = (Path(__file__).parents[3] / "docs" / "statements.md").read_text(encoding="utf-8")
PASSED_OVER = Path(__file__).with_name("passed_over.txt").read_text(encoding="utf-8")
"""More statements of the kinds that the manual lists, one on each line."""
SETUP = "CREATE TABLE s (a INT); CREATE TABLE t (a INT)"


def examples(heading):
    section = MANUAL.split(f"## {heading}\n")[1].split("\n## ")[0]
    found = re.findall(r"`([^`]+)`", section)
    assert found
    return found


@pytest.mark.parametrize("logged", [True, False])
def test_statements_that_are_passed_over_change_nothing(logged):
    untouched = played(event(SETUP, logged=logged)).to_dict()
    for sql in [*examples("Statements that are passed over"), *filter(None, PASSED_OVER.splitlines())]:
        assert played(event(SETUP, logged=logged), event(sql, logged=logged)).to_dict() == untouched, sql


@pytest.mark.parametrize("sql", examples("Statements that are reported and not followed"))
def test_statements_that_are_not_followed_are_reported(sql):
    graph = played(event(SETUP), event(sql)).to_dict()
    assert may_matter(sql, harmless_opening(sql))
    assert graph["problems"]
    assert graph["table_edges"] == []
