import pytest

from lineage_core import analyze


def messages(script):
    return [problem["message"] for problem in analyze(script).to_dict()["problems"]]


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("INSERT INTO t SELECT a FROM FROM", "line 1, column 29: unexpected FROM"),
        ("SELECT 1;\n\n  INSERT INTO t\nSELECT 'a\nb', 12.5, /* c */ , d", "line 5, column 19: unexpected ,"),
        ("SELECT 1; SELECT a IN (1, 22, 333) FROM )", "line 1, column 41: unexpected )"),
        ("SELECT 1;\r\nUPDATE t SET", "line 2, column 13: the statement ends too early"),
        ("INSERT INTO a.b.c.d SELECT 1", "line 1, column 13: a name of more than 3 parts"),
        ("SELECT 'never\nclosed", "line 1, column 8: a quote or comment is never closed"),
    ],
)
def test_an_error_names_its_line_and_column(script, message):
    (found,) = messages(script)
    assert found.startswith(message)


@pytest.mark.parametrize(
    "script",
    [
        "INSERT INTO t SELECT a FROM s 'hunter2'",
        "INSERT INTO t SELECT a FROM s WHERE b = 'it' hunter2 'x'",
        "INSERT INTO t SELECT a 1 2222 FROM s WHERE b = 'hunter2",
        "INSERT INTO t SELECT a FROM s LIMIT 1 2222",
    ],
)
def test_an_error_quotes_no_literal(script):
    (found,) = messages(script)
    assert "hunter2" not in found
    assert "2222" not in found
