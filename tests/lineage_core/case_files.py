"""SQL cases as data. What stands before a file's first `-- case:` line is run before each of its cases.

A case ends with lines such as `-- columns: s.a -> t.x`, each of which lists all there is of its subject.
"""

import re
from typing import NamedTuple

import pytest

from lineage_core import analyze
from tests.lineage_core.graph.describing import arrows, short


class Case(NamedTuple):
    script: str
    expectations: list


def cases_in(folder):
    cases = []
    for path in sorted(folder.glob("*.sql")):
        setup, *texts = path.read_text(encoding="utf-8").split("-- case: ")
        for title, _, body in (text.partition("\n") for text in texts):
            expectations = re.findall(r"^-- (\w+): ?(.*)$", body, re.MULTILINE)
            cases.append(pytest.param(Case(setup + body, expectations), id=f"{path.stem}: {title}"))
    return cases


def check(case):
    graph = analyze(case.script).to_dict()
    found = {
        "tables": arrows(graph),
        "columns": arrows(graph, "column_edges"),
        "influences": arrows(graph, "influences"),
        "nodes": {short(table["id"]) for table in graph["tables"]},
        "reads": {short(table) for job in graph["jobs"] for table in job["reads"]},
        "jobs": {job["name"] or job["kind"] for job in graph["jobs"]},
        "problems": {problem["code"] for problem in graph["problems"]},
    }
    edges = graph["table_edges"] + graph["column_edges"] + graph["influences"]
    edges = {f"{short(edge['source'])} -> {short(edge['target'])}": edge for edge in edges}
    schemas = {short(table["id"]): [column["name"] for column in table["columns"]] for table in graph["tables"]}

    assert case.expectations
    if "problems" not in dict(case.expectations):
        assert [problem for problem in graph["problems"] if problem["code"] != "unknown_schema"] == []
    for subject, expected in case.expectations:
        if subject == "edge":
            arrow, _, properties = expected.partition(" has ")
            wanted = dict(pair.split("=", 1) for pair in re.split(r" (?=\w+=)", properties))
            assert {name: _shown(edges[arrow][name]) for name in wanted} == wanted
        elif subject == "schema":
            table, _, columns = expected.partition(" is ")
            assert schemas[table] == columns.split(" | " if " | " in columns else " ")
        else:
            assert found[subject] == set(filter(None, expected.split(", ")))


def _shown(value):
    return "+".join(map(short, value)) if isinstance(value, list) else str(value)
