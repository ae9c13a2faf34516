import random

import pytest

from tests.lineage_core.syntax.fuzzing import run_once


@pytest.mark.parametrize("seed", range(4))
def test_cut_or_mangled_sql_never_raises(seed):
    rng = random.Random(seed)
    graphs = [run_once(rng) for _ in range(200)]
    assert any(graph["column_edges"] for graph in graphs)
    assert any(problem["code"] == "syntax_error" for graph in graphs for problem in graph["problems"])
