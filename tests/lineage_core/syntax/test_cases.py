from pathlib import Path

import pytest

from tests.lineage_core.case_files import cases_in, check


@pytest.mark.parametrize("case", cases_in(Path(__file__).with_name("cases")))
def test_script_gives_the_expected_graph(case):
    check(case)
