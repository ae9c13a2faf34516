import pytest

from lineage_core import analyze


def job_count(template, variants):
    script = ";".join(template.format(variant) for variant in variants)
    return len(analyze(f"CREATE TABLE s (a INT, b INT); CREATE TABLE t (x INT); {script}").to_dict()["jobs"])


@pytest.mark.parametrize(
    ("template", "variants"),
    [
        ("INSERT INTO t SELECT a + {} FROM s", ["1", "-1", "'x'", "true", "DATE '2026-01-01'", "1.5e3", "?"]),
        ("INSERT INTO t SELECT a FROM s WHERE b IN ({})", ["1", "-1, 2, NULL", "'a', 'b'", "DATE '1', DATE '2'"]),
        ("INSERT INTO t SELECT a FROM s WHERE '{0}' = '' OR 5 > {0} OR b = {0}", ["1", "2"]),
        ("INSERT INTO t {} SELECT a FROM s", ["PARTITION p1", "PARTITIONS (p2, `p-3`)"]),
        ("INSERT INTO t WITH LABEL {} SELECT concat(a, '{{}}') FROM s", ["l1", "`l-2`", "3_l"]),
        ("INSERT INTO t SELECT concat(a, '{}') FROM `my-db`.s", ["x", "y"]),
        ("{} INTO t SELECT a FROM s", ["INSERT", "insert /* note */", "SUBMIT TASK run_1 AS INSERT"]),
        ("LOAD LABEL db.{0}_x (DATA INFILE ('s3://b/{{{0},{0}}}') INTO TABLE t)", ["20260101", "20260102"]),
    ],
)
def test_runs_that_are_one_job(template, variants):
    assert job_count(template, variants) == 1


@pytest.mark.parametrize(
    ("template", "variants"),
    [
        ("INSERT INTO t SELECT {} FROM s", ["a", "b", "a - 1", "a + 1"]),
        ("INSERT INTO t SELECT x FROM (SELECT a x, b FROM s ORDER BY {}) d", ["1", "2"]),
        ("INSERT INTO t SELECT a FROM FILES('path' = 's3://b/{}')", ["one", "two"]),
    ],
)
def test_runs_that_are_different_jobs(template, variants):
    assert job_count(template, variants) == len(variants)
