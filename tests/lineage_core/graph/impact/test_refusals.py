"""The statements that StarRocks refuses, each beside one like it that it accepts."""

import pytest

from consumer.errors import UserError
from tests.lineage_core.graph.impact.asking import answer_to, ask, warehouse

SETUP = [
    """CREATE TABLE dup (k INT, shard INT, day DATE, n INT DEFAULT '7', rank INT, word VARCHAR(20), cost DECIMAL(9, 2),
        place STRUCT<city STRING, zip INT>, base INT, twice BIGINT AS base * 2) DUPLICATE KEY (k)
        PARTITION BY RANGE (day) (PARTITION early VALUES LESS THAN ('2026-01-01'))
        DISTRIBUTED BY HASH (shard) ORDER BY (k, rank)""",
    "CREATE TABLE pri (k INT, j INT, rank INT, n INT, id BIGINT AUTO_INCREMENT) PRIMARY KEY (k, j) ORDER BY (rank)",
    "CREATE TABLE uni (k INT, j INT, n INT) UNIQUE KEY (k, j) DISTRIBUTED BY HASH (k)",
    "CREATE TABLE agg (k INT, j INT, n INT SUM, last INT REPLACE) AGGREGATE KEY (k, j) DISTRIBUTED BY HASH (k)",
    "CREATE TABLE lists (k INT, zone VARCHAR(9)) PARTITION BY LIST (zone) (PARTITION north VALUES IN ('n', 'ne'))",
    "CREATE TABLE plain (k INT, j INT, m INT, n INT, o INT)",
    "CREATE MATERIALIZED VIEW summed AS SELECT k, sum(n) FROM plain GROUP BY k",
    "CREATE MATERIALIZED VIEW stored REFRESH ASYNC AS SELECT k, n FROM uni",
    "CREATE VIEW seen AS SELECT k FROM uni",
    """CREATE TABLE found (k VARCHAR(9), n INT, m INT, o INT, body VARCHAR(9), part VARCHAR(9), near ARRAY<FLOAT>,
        INDEX by_n (n), INDEX words (body) USING GIN, INDEX grams (part) USING NGRAMBF, INDEX close (near) USING VECTOR)
        PROPERTIES ('bloom_filter_columns' = 'm')""",
]
# The start of a statement, an end that is refused, an end that is accepted, and words of the reason.
PAIRS = [
    ("ALTER TABLE dup DROP COLUMN", "shard", "word", "distribution column"),
    ("ALTER TABLE dup SET ('bloom_filter_columns' =", "'k, wrd')", "'k, Word')", "no column `wrd`"),
    ("ALTER TABLE dup ADD COLUMN z", "TIME", "DATETIME", "TIME"),
    ("ALTER TABLE dup ADD PARTITION late VALUES", "IN ('2027-01-01')", "LESS THAN ('2027-01-01')", "by range"),
    ("ALTER TABLE lists ADD PARTITION south VALUES", "LESS THAN ('5')", "IN ('s')", "by list"),
    ("CREATE MATERIALIZED VIEW m AS SELECT k, sum(n) FROM", "pri GROUP BY k", "dup GROUP BY k", "synchronous"),
    (
        "CREATE MATERIALIZED VIEW m PARTITION BY d REFRESH ASYNC AS SELECT k,",
        "to_date(word) AS d FROM dup",
        "date_trunc('month', day) AS d FROM dup",
        "no partition column",
    ),
    ("ALTER TABLE dup DROP COLUMN", "day", "n", "partition column"),
    ("ALTER TABLE dup DROP COLUMN", "rank", "twice", "sort column"),
    ("ALTER TABLE dup DROP COLUMN twice, DROP COLUMN", "base", "n", "generated column `twice`"),
    ("ALTER TABLE lists DROP COLUMN", "zone", "k", "partition column"),
    ("ALTER TABLE plain DROP COLUMN", "n", "o", "synchronous"),
    ("ALTER TABLE plain RENAME COLUMN", "k TO z", "j TO z", "synchronous"),
    ("ALTER TABLE pri DROP COLUMN", "j", "id", "primary key"),
    ("ALTER TABLE uni DROP COLUMN", "j", "n", "unique key"),
    ("ALTER TABLE agg DROP COLUMN", "j", "last, DROP COLUMN j", "REPLACE"),
    ("ALTER TABLE dup MODIFY COLUMN k BIGINT", "", "KEY", "must say KEY"),
    ("ALTER TABLE plain MODIFY COLUMN", "m BIGINT", "o BIGINT", "must say KEY"),
    ("ALTER TABLE dup MODIFY COLUMN shard", "BIGINT", "INT AFTER day", "distribution column"),
    ("ALTER TABLE dup MODIFY COLUMN n BIGINT", "DEFAULT '8'", 'DEFAULT "7"', "default"),
    ("ALTER TABLE dup MODIFY COLUMN rank", "DOUBLE", "BIGINT", "sort column"),
    ("ALTER TABLE dup MODIFY COLUMN rank", "INT NOT NULL", "INT NULL", "NOT NULL"),
    ("ALTER TABLE dup MODIFY COLUMN rank", "DECIMAL(18, 2)", "DATE", "from int to decimal(18,2)"),
    ("ALTER TABLE dup MODIFY COLUMN word", "VARCHAR(19)", "JSON", "from varchar(20)"),
    ("ALTER TABLE dup MODIFY COLUMN word", "DATETIME", "DATE", "from varchar(20)"),
    ("ALTER TABLE dup MODIFY COLUMN cost", "DECIMAL(9, 3)", "DECIMAL(10, 3)", "from decimal(9,2)"),
    ("ALTER TABLE dup MODIFY COLUMN twice", "BIGINT", "BIGINT AS base + 1", "generated"),
    ("ALTER TABLE pri MODIFY COLUMN", "rank BIGINT", "n BIGINT", "sort column"),
    ("ALTER TABLE pri MODIFY COLUMN", "id LARGEINT NOT NULL", "n LARGEINT", "AUTO_INCREMENT"),
    ("ALTER TABLE agg MODIFY COLUMN n BIGINT", "MAX", "SUM", "aggregated by sum"),
    ("ALTER TABLE dup MODIFY COLUMN place", "ADD FIELD zip INT", "ADD FIELD lane INT FIRST", "already"),
    ("ALTER TABLE dup MODIFY COLUMN place", "DROP FIELD lane", "DROP FIELD zip", "no field"),
    ("ALTER TABLE dup ADD COLUMN z INT NOT NULL", "", "DEFAULT '0'", "no default"),
    ("ALTER TABLE dup ADD COLUMN z TINYINT DEFAULT", "'300'", "'30'", "does not fit"),
    ("ALTER TABLE dup ADD COLUMN z DATE DEFAULT", "'2026-02-30'", "'2026-02-03'", "does not fit"),
    (
        "ALTER TABLE dup ADD COLUMN z",
        "VARCHAR(36) DEFAULT (uuid())",
        "DATETIME DEFAULT CURRENT_TIMESTAMP",
        "row to row",
    ),
    ("ALTER TABLE dup ADD COLUMN z INT", "FIRST", "KEY FIRST", "first columns"),
    ("ALTER TABLE dup ADD COLUMN z INT AFTER", "twice", "base", "follow the generated"),
    ("ALTER TABLE dup ADD COLUMN z", "INT AS n + 1", "BIGINT AS n + 1", "its expression is bigint"),
    ("ALTER TABLE dup ADD COLUMN z BIGINT AS", "twice + 1", "base + 1", "generated too"),
    ("ALTER TABLE dup ADD COLUMN z", "BITMAP", "JSON", "aggregate function"),
    ("ALTER TABLE agg ADD COLUMN z DOUBLE", "", "MAX", "cannot be a key"),
    ("ALTER TABLE pri ADD COLUMN z INT", "KEY", "", "primary key"),
    ("ALTER TABLE uni DROP COLUMN n", ", ADD COLUMN n INT", "; ALTER TABLE uni ADD COLUMN n INT", "first name"),
    (
        "ALTER TABLE dup RENAME COLUMN n TO z; ALTER TABLE dup",
        "ADD COLUMN n INT",
        "RENAME COLUMN rank TO n",
        "first name",
    ),
    ("ALTER TABLE dup RENAME COLUMN n TO z", ", DROP COLUMN word", "", "of its own"),
    ("ALTER TABLE uni MODIFY COLUMN n BIGINT", "; ALTER TABLE uni ADD COLUMN z INT", ", ADD COLUMN z INT", "rewriting"),
    ("ALTER TABLE uni ORDER BY", "(k)", "(j, k)", "all of its keys"),
    ("ALTER TABLE pri DISTRIBUTED BY", "RANDOM", "HASH (k)", "by hash"),
    ("ALTER TABLE dup DROP PARTITION", "late", "IF EXISTS late", "no partition `late`"),
    ("ALTER TABLE dup ADD PARTITION late VALUES LESS THAN", "('2025-06-01')", "('2026-06-01')", "overlap"),
    ("ALTER TABLE lists ADD PARTITION east VALUES IN", "('e', 'ne')", "('e')", "overlap"),
    (
        "ALTER TABLE lists ADD TEMPORARY PARTITION t VALUES IN ('n', 'ne'); ALTER TABLE lists",
        "ADD COLUMN z INT",
        "REPLACE PARTITION (north) WITH TEMPORARY PARTITION (t); ALTER TABLE lists ADD COLUMN z INT",
        "temporary partitions",
    ),
    ("ALTER TABLE", "pri ADD ROLLUP r (k, n)", "dup ADD ROLLUP r (k, n), q (k, place)", "cannot have a rollup"),
    ("CREATE TABLE z (a INT, b INT)", "PRIMARY KEY (a) ROLLUP (r (a))", "ROLLUP (r (a))", "cannot have a rollup"),
    ("CREATE INDEX i ON dup", "(place)", "(cost)", "does not allow the BITMAP index"),
    ("CREATE INDEX i ON dup", "(n) USING NGRAMBF", "(word) USING NGRAMBF", "does not allow the NGRAMBF index"),
    ("ALTER TABLE dup ADD INDEX i", "(n, word)", "(n) USING BITMAP", "only one column"),
    ("ALTER TABLE found MODIFY COLUMN body", "INT", "STRING", "must stay a string"),
    ("ALTER TABLE found MODIFY COLUMN", "near ARRAY<FLOAT> AFTER k", "o INT AFTER k", "VECTOR index"),
    ("ALTER TABLE found SET ('bloom_filter_columns' =", "'part')", "'body')", "both a bloom filter and"),
    (
        "ALTER TABLE found DROP COLUMN",
        "o; CREATE INDEX by_n ON found (m)",
        "n; CREATE INDEX by_n ON found (m)",
        "already",
    ),
    ("CREATE TABLE z (a INT, b INT, INDEX i (a), INDEX", "i (b))", "j (b))", "two indexes are named"),
    ("CREATE TABLE z (a INT, b INT, INDEX i (a), INDEX j", "(a))", "(b))", "has two indexes"),
    ("CREATE INDEX i ON", "uni (n)", "pri (n)", "needs a key"),
    ("CREATE TABLE z (a INT, b", "DOUBLE, INDEX i (b))", "DATE, INDEX i (b))", "does not allow"),
    ("ALTER TABLE dup SET ('bloom_filter_columns' =", "'cost')", "'')", "does not allow the bloom filter"),
    ("CREATE TABLE z (a INT, b TINYINT) PROPERTIES ('bloom_filter_columns' =", "'b')", "'a')", "bloom filter"),
    ("CREATE TABLE z (a INT)", "PRIMARY KEY (a) DISTRIBUTED BY RANDOM", "DISTRIBUTED BY RANDOM", "by hash"),
    ("CREATE TABLE z (a STRING) PARTITION BY RANGE", "(a) ()", "(str2date(a, '%Y-%m-%d')) ()", "no integer or date"),
    ("CREATE TABLE z (a STRING, b DOUBLE) PARTITION BY LIST", "(b) ()", "(a) ()", "list its values"),
    (
        "CREATE TABLE z (a DATE) PARTITION BY RANGE (a) (PARTITION p VALUES",
        "LESS THAN ('5'))",
        "[('0000-01-01'), ('2027-01-01')))",
        "no date",
    ),
    ("ALTER TABLE dup ADD PARTITION late VALUES LESS THAN", "('2027-02-30')", "(MAXVALUE)", "no date"),
    ("ALTER TABLE plain ADD COLUMN z INT TO", "other", "plain", "no index or rollup `other`"),
    ("ALTER TABLE dup ADD COLUMN z INT DEFAULT", "0", "'0'", "in quotes"),
    ("ALTER TABLE dup ADD COLUMN z BOOLEAN DEFAULT", "FALSE", "'false'", "in quotes"),
    ("ALTER TABLE dup ADD COLUMN z", "ARRAY<TIME>", "ARRAY<DATE> DEFAULT []", "TIME"),
    (
        "CREATE TABLE z (k INT, n INT, twice BIGINT AS n * 2) PRIMARY KEY (k); UPDATE z SET",
        "twice = 2 WHERE k = 1",
        "n = 2 WHERE k = 1",
        "which is generated",
    ),
    ("DROP INDEX", "other ON dup", "summed ON plain", "no index"),
    ("DROP", "TABLE seen", "VIEW seen", "is a view"),
    ("ALTER", "TABLE stored RENAME z", "MATERIALIZED VIEW stored RENAME z", "is a materialized view"),
    ("CREATE", "VIEW seen AS SELECT 1 AS k", "OR REPLACE VIEW seen AS SELECT 1 AS k", "exists already"),
    ("CREATE TABLE", "uni (k INT)", "IF NOT EXISTS uni (k INT)", "exists already"),
    ("CREATE TABLE z (a INT, b INT) DUPLICATE KEY", "(b)", "(a)", "first columns"),
    ("CREATE TABLE z (a", "CHAR(2)) PRIMARY KEY (a)", "VARCHAR(2)) PRIMARY KEY (a)", "primary key"),
    ("CREATE TABLE z (a INT, b INT) UNIQUE KEY (a) DISTRIBUTED BY HASH", "(b)", "(a)", "is no key"),
    ("CREATE TABLE z DISTRIBUTED BY HASH", "(j) AS SELECT k FROM uni", "(k) AS SELECT k FROM uni", "no column `j`"),
    ("UPDATE", "uni SET n = 0 WHERE k = 1", "pri SET n = 0 WHERE k = 1", "needs a primary key"),
    ("DELETE FROM uni WHERE k IN", "(SELECT k FROM pri)", "(1, 2) AND j IS NOT NULL", "only compare"),
]


@pytest.fixture(scope="module")
def analysis():
    return warehouse(*SETUP)


@pytest.mark.parametrize(("start", "refused", "accepted", "words"), PAIRS)
def test_a_statement_is_refused_and_one_like_it_is_not(analysis, start, refused, accepted, words):
    answer = answer_to(f"{start} {refused}", analysis)
    assert answer["verdict"] == "refused"
    assert words in answer["refused"][0]["reason"]
    control = answer_to(f"{start} {accepted}", analysis)
    assert control["refused"] == []
    assert [caveat for caveat in control["caveats"] if "reason" in caveat] == []


@pytest.mark.parametrize(
    "change",
    [
        "ALTER MATERIALIZED VIEW stored ADD COLUMN total AS sum(n)",
        "ALTER TABLE dup ADD PARTITION late VALUES LESS THAN ('soon')",
        "CREATE TABLE z (a INT) PARTITION BY RANGE (a) (PARTITION p VALUES LESS THAN ('2027-01-01'))",
        "CREATE INDEX i ON dup (word) USING GIN",
    ],
)
def test_what_cannot_be_judged_is_a_caveat(analysis, change):
    answer = answer_to(change, analysis)
    assert answer["verdict"] == "unknown"
    assert [caveat["code"] for caveat in answer["caveats"]] == ["not_checked"]


@pytest.mark.parametrize(
    ("before", "column", "fits"),
    [
        ("", "m BIGINT", True),
        ("", "n DOUBLE", True),
        ("", "part DATE", True),
        ("", "m DOUBLE", False),
        ("", "part DOUBLE", False),
        ("DROP INDEX grams ON found;", "part DOUBLE", True),
        ("DROP INDEX words ON found; CREATE INDEX i ON found (body);", "body DATE", True),
        ("DROP INDEX words ON found; CREATE INDEX i ON found (body);", "body JSON", False),
        ("ALTER TABLE found RENAME COLUMN m TO z;", "z DOUBLE", False),
        ("ALTER TABLE found SET ('bloom_filter_columns' = 'o');", "m DOUBLE", True),
        ("ALTER TABLE found SET ('bloom_filter_columns' = 'o');", "o DOUBLE", False),
    ],
)
def test_a_type_that_an_index_cannot_have_is_a_caveat(before, column, fits):
    change = f"ALTER TABLE found MODIFY COLUMN {column}"
    setup = SETUP[-1], "INSERT INTO found (k) VALUES ('a')"
    for answer in (ask(before + change, *setup), ask(change, *setup, *filter(None, [before]))):
        assert [one["reason"] for one in answer["caveats"]] == ([] if fits else ["indexed_column"])
        assert answer["verdict"] in (("safe", "review") if fits else ("unknown",))


@pytest.mark.parametrize(("column", "verdict"), [("o BIGINT", "safe"), ("o DOUBLE", "unknown")])
def test_a_table_from_the_catalog_may_have_any_index(column, verdict):
    analysis = warehouse(SETUP[5], "INSERT INTO plain (k) VALUES (1)")
    table = analysis.store.table("default_catalog.db.plain")
    table.layout = table.layout._replace(indexes=None)
    assert answer_to(f"ALTER TABLE plain MODIFY COLUMN {column}", analysis)["verdict"] == verdict


def test_a_refusal_names_its_statement_and_what_would_break(analysis):
    answer = answer_to("USE db; CREATE TABLE z (a INT); ALTER TABLE uni DROP COLUMN k", analysis)
    assert [one["statement"] for one in answer["refused"]] == [3]
    assert len(answer["breaks"]) == 2


@pytest.mark.parametrize("clause", ["DROP COLUMN o", "ADD COLUMN z INT", "MODIFY COLUMN o BIGINT", "ORDER BY (j)"])
def test_a_table_of_unknown_layout_is_never_safe_to_alter(clause):
    analysis = warehouse(SETUP[5], "INSERT INTO plain (k) VALUES (1)")
    assert answer_to(f"ALTER TABLE plain {clause}", analysis)["verdict"] == "safe"
    analysis.store.table("default_catalog.db.plain").layout = None
    assert [one["reason"] for one in answer_to(f"ALTER TABLE plain {clause}", analysis)["caveats"]] == [
        "unknown_layout"
    ]
    assert answer_to("ALTER TABLE plain MODIFY COLUMN o TINYINT", analysis)["verdict"] == "refused"


@pytest.mark.parametrize(
    ("values", "verdict"),
    [
        ("(('7', '2026-02-01'), ('-8', '2026-02-02'))", "safe"),
        ("(('seven', '2026-02-01'))", "unknown"),
        ("(('7', '2026-02-01'), ('8', '2026-02-30'))", "unknown"),
        ("('7')", "unknown"),
    ],
)
def test_listed_values_must_fit_the_partition_columns(values, verdict):
    create = "CREATE TABLE z (k INT, day DATE) PARTITION BY LIST (k, day) (PARTITION a VALUES IN {})"
    assert ask(create.format(values), SETUP[2])["verdict"] == verdict
    existing = create.format("(('1', '2026-01-01'))")
    assert ask(f"ALTER TABLE z ADD PARTITION b VALUES IN {values}", existing)["verdict"] == verdict


def test_a_function_is_known_once_it_is_created_or_has_run():
    view, create = (
        "VIEW v AS SELECT mask(k) AS m FROM uni",
        "CREATE FUNCTION mask(INT) RETURNS INT PROPERTIES ('a' = 'b')",
    )
    assert [one["reason"] for one in ask(f"CREATE {view}", SETUP[2])["caveats"]] == ["unknown_function"]
    assert ask(f"CREATE {view}", SETUP[2], create, "DROP FUNCTION mask(INT)")["verdict"] == "unknown"
    assert ask(f"CREATE {view}", SETUP[2], create)["verdict"] == "safe"
    assert ask(f"{create}; CREATE {view}", SETUP[2])["verdict"] == "safe"
    assert ask(f"ALTER {view}", SETUP[2], f"CREATE {view}")["verdict"] == "safe"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("ALTER TABLE dup ADD COLUMN z ARRAY<STRNG>", "no type array<strng>"),
        ("ALTER TABLE dup ADD COLUMN z", "has no type"),
        ("GRANT SELECT ON TABLE dup, dpu TO ROLE r", "db.dpu does not exist"),
        ("ALTER MATERIALIZED VIEW storde ACTIVE", "db.storde does not exist"),
        ("CREATE ROLE r DROP TABLE dup", "semicolon"),
    ],
)
def test_what_is_not_understood_is_an_error(analysis, change, cause):
    with pytest.raises(UserError, match=cause):
        answer_to(change, analysis)
