from itertools import pairwise

from lineage_core import analyze
from lineage_core.model.options import Options
from lineage_core.resolution.resolver import Resolver
from lineage_core.syntax.client import fill_placeholders, statement_ends

PARTS = [
    "SELECT ';' # ;\n;",
    "\nSHOW TABLES\\G",
    "\n-- next\nDELIMITER //\n",
    "SELECT 1; SELECT {% set a = '//' %} 2//",
    "\nDELIMITER ;\n",
    ";",
]


def test_a_script_can_be_cut_after_each_terminator():
    script = "".join(PARTS) + "SELECT 'open; "
    ends, delimiters = zip(*statement_ends(script), strict=True)
    assert [script[start:end] for start, end in pairwise((0, *ends))] == PARTS
    assert delimiters == (";", ";", "//", "//", ";", ";")
    assert list(statement_ends("a;b//", "//")) == [(5, "//")]


def test_placeholders_are_filled_by_name():
    text = "${a}_x {{ p.b }} '%(a)s' $[yyyyMM] ${other}"
    assert fill_placeholders(text, {"a": "1", "p.b": r"\2", "yyyyMM": "3"}) == r"1_x \2 '1' 3 ${other}"


def test_a_placeholder_makes_the_job_that_its_value_would():
    scripts = [f"INSERT INTO t SELECT a FROM s WHERE b > {value}" for value in ("${n}", "7")]
    first, second = (analyze(script).to_dict()["jobs"][0]["id"] for script in scripts)
    assert first == second


def test_the_text_keeps_its_placeholders_as_typed():
    (statement,) = Resolver(Options()).read("INSERT INTO t_${d} SELECT {{ x }}")
    assert statement.text == "INSERT INTO t_${d} SELECT {{ x }}"


def test_problems_say_what_to_do_and_where():
    script = "# one\n{# two\n#} SELECT {{\n a }} FROM s ${b};\n{% if a %} SELECT 1 {% endif %}"
    first, second = (problem["message"] for problem in analyze(script).to_dict()["problems"])
    assert first.startswith("line 4,")
    assert "--var" in first
    assert second.startswith("line 5:")
    assert "compile" in second
