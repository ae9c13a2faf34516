import re
from pathlib import Path

import pytest

from lineage_core import analyze
from tests.lineage_core.graph.describing import arrows, short

CASES = [
    pytest.param(text, id=f"{path.stem}: {text.splitlines()[0]}")
    for path in sorted(Path(__file__).with_name("cases").glob("*.sql"))
    for text in path.read_text().split("-- case: ")[1:]
]


def shown(value):
    return "+".join(map(short, value)) if isinstance(value, list) else str(value)


@pytest.mark.parametrize("case", CASES)
def test_script_gives_the_expected_graph(case):
    graph = analyze(case.partition("\n")[2]).to_dict()
    found = {
        "tables": arrows(graph),
        "columns": arrows(graph, "column_edges"),
        "influences": arrows(graph, "influences"),
        "nodes": {short(table["id"]) for table in graph["tables"]},
        "problems": {problem["code"] for problem in graph["problems"]},
    }
    edges = {f"{short(e['source'])} -> {short(e['target'])}": e for e in graph["table_edges"] + graph["column_edges"]}
    expectations = re.findall(r"^-- (\w+): ?(.*)$", case, re.MULTILINE)

    assert expectations
    assert "syntax_error" not in found["problems"]
    for subject, expected in expectations:
        if subject == "edge":
            arrow, _, properties = expected.partition(" has ")
            wanted = dict(pair.split("=") for pair in properties.split())
            assert {name: shown(edges[arrow][name]) for name in wanted} == wanted
        else:
            assert found[subject] == set(filter(None, expected.split(", ")))
