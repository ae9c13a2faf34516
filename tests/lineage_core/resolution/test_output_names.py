import pytest

from lineage_core import analyze


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("-(a + b)", "-1 * (a + b)"),
        ("a - -2", "a - -2"),
        ("NOT a = 1 OR b IS NOT NULL", "(not (a = 1)) or (b is not null)"),
        ("a NOT RLIKE 'x'", "not (a regexp 'x')"),
        ("a NOT IN (1, b + 1)", "a not in (1, (b + 1))"),
        ("CAST(a + 1 AS DECIMAL(30, 4))", "cast((a + 1) as decimal128(30,4))"),
        ("CONVERT(a, TEXT)", "cast(a as varchar(65533))"),
        ("CASE a WHEN 1 THEN abs(b) END", "case a when 1 then (abs(b)) end"),
        ("group_concat(a, b ORDER BY b DESC)", "group_concat(a,b order by b desc separator ',')"),
        ("max(a) OVER (PARTITION BY b)", "max(a) over (partition by b )"),
        ("rank() OVER (ORDER BY a NULLS LAST, b)", "rank() over (order by a asc nulls last, b asc )"),
        ("avg(a) FILTER (WHERE b < 3)", "avg_if(a, b < 3)"),
        ("EXTRACT(MONTH FROM a)", "month(a)"),
        ("abs(a) - INTERVAL 2 HOUR", "abs(a) - interval 2 hour"),
        ("date_add(a, 3)", "date_add(a, interval 3 day)"),
        ("date_slice(a, INTERVAL 1 WEEK, CEIL)", "date_slice(a, interval 1 week, ceil)"),
        ("array_map((x, y) -> x * y + 1, a, b)", "array_map((x, y) -> (x * y) + 1, a, b)"),
        ("a->'k'", "a->'k'"),
        ("a[1] * 25e1", "(a[1]) * 250e0"),
    ],
)
def test_an_output_is_named_as_starrocks_prints_it_and_can_be_read_by_that_name(written, name):
    script = f"""CREATE TABLE s (a INT, b INT); CREATE VIEW v AS SELECT {written} FROM s;
        CREATE TABLE t AS SELECT `{name}` AS x FROM (SELECT {written} FROM s) q"""
    graph = analyze(script).to_dict()
    assert [column["name"] for column in graph["tables"][-1]["columns"]] == [name]
    assert graph["problems"] == []
