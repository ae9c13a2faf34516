"""The queries of docs/recipes.md, and what Neo4j does to run one."""

import re
from pathlib import Path

_PAGE = Path(__file__).parents[3] / "docs" / "recipes.md"
# Every node or relationship of a label or type, or every path.
_UNBOUNDED = re.compile(
    r"AllNodesScan|.*Label(s)?Scan|.*Relationship(s|Type|Types)Scan|VarLengthExpand\((All|Into)\)|Repeat.*"
)


def recipes():
    """Return the page's queries, by heading."""
    sections = _PAGE.read_text(encoding="utf-8").split("\n## ")[1:]
    return {section.partition("\n")[0]: section.split("```cypher\n")[1].split("```")[0] for section in sections}


def profiled(driver, query, **parameters):
    """Return a query's rows, and those of its plan's operators whose cost has no bound."""
    with driver.session(database="neo4j", notifications_min_severity="OFF") as session:
        result = session.run(f"PROFILE {query}", parameters)
        rows = [dict(row) for row in result]
        return rows, sorted(set(filter(_UNBOUNDED.fullmatch, _operators(result.consume().profile))))


def _operators(plan):
    yield plan["operatorType"].partition("@")[0]
    for child in plan.get("children", ()):
        yield from _operators(child)
