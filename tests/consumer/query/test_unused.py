import pytest

from tests.consumer.query.shop import invoke
from tests.consumer.query.warehouse import answer_of, codes, daily, ingest, record, script

WAREHOUSE = script(
    0,
    """CREATE TABLE raw (id INT NOT NULL, price INT, state STRING, note STRING, spare INT) PRIMARY KEY (id)
    CREATE VIEW paid AS SELECT id, price, note FROM raw WHERE state = 'paid'
    CREATE TABLE orders (id INT, amount INT, doubled INT) DUPLICATE KEY (id)
    CREATE TABLE stage AS SELECT id FROM raw
    CREATE TABLE leaf AS SELECT id FROM stage
    CREATE VIEW on_leaf AS SELECT id FROM leaf""",
)
NIGHTS = range(1, 41)
ORDERS = "INSERT OVERWRITE orders SELECT id, price, price * 2 FROM paid"
DASHBOARD = daily(NIGHTS, ORDERS) + daily(NIGHTS, "SELECT amount FROM orders", user="bi", hour=9)


@pytest.fixture
def unused(neo4j_server, driver, tmp_path):
    def ask(records, *arguments, track="--track-queries"):
        if records:
            ingest(neo4j_server, tmp_path, WAREHOUSE + records, track)
        return invoke(neo4j_server, "unused", *arguments)

    return ask


def ids(result, key="tables"):
    return [row["id"] for row in answer_of(result)[key]]


def test_a_chain_comes_leaves_first_with_its_last_reader_and_jobs(unused):
    answer = answer_of(unused([*DASHBOARD, record(2, "SELECT id FROM leaf", user="ann")], "--format=json"))
    assert [(table["id"], table["read_by"]) for table in answer["tables"]] == [
        ("on_leaf", []),
        ("leaf", ["on_leaf"]),
        ("stage", ["leaf"]),
    ]
    leaf = answer["tables"][1]
    assert (leaf["last_reader"]["user"], leaf["written_at"][:10]) == ("ann", "2026-03-01")
    assert [job["writes"] for job in leaf["jobs"]] == [["leaf"]]
    assert answer["caveats"] == []
    assert "can stop: ctas of shop.leaf" in unused([]).stdout
    assert ids(unused([], "--since=39d", "--format=json")) == ["on_leaf", "stage"]


def test_columns_that_feed_no_reader_are_unused_but_keys_and_filters_are_not(unused):
    answer = answer_of(unused(DASHBOARD, "--format=json"))
    columns = {column["id"]: [job["writes"] for job in column["used_by"]] for column in answer["columns"]}
    assert columns == {
        "orders.doubled": [["orders"]],
        "paid.note": [],
        "raw.note": [["paid"]],
        "raw.spare": [],
    }
    assert ids(unused([], "--tables-only", "--format=json"), "columns") == []


def test_a_star_and_a_delete_need_their_columns(unused):
    log = [*DASHBOARD, record(39, "SELECT * FROM orders"), record(39.5, "DELETE FROM raw WHERE spare = 1")]
    assert ids(unused(log, "--format=json"), "columns") == ["paid.note", "raw.note"]


def test_a_column_under_distinct_decides_the_rows(unused):
    steps = (
        "CREATE TEMPORARY TABLE pad AS SELECT DISTINCT id, spare FROM raw;"
        "INSERT OVERWRITE pairs SELECT id, spare FROM pad; DROP TABLE pad"
    )
    log = [*DASHBOARD, record(1, "CREATE TABLE pairs (id INT, spare INT)"), *daily(NIGHTS, steps)]
    assert "raw.spare" not in ids(unused([*log, record(39, "SELECT id FROM pairs")], "--format=json"), "columns")


@pytest.mark.parametrize(
    ("sql", "caveats"),
    [
        ("INSERT INTO FILES('path' = 's3://b/out/', 'format' = 'csv') SELECT id FROM leaf", []),
        ("INSERT INTO lake.sales.ids SELECT id FROM leaf", []),
        ("CREATE TABLE young AS SELECT id FROM leaf", []),
        ("INSERT INTO orders SELECT id FROM leaf WHERE ((", ["unreadable_statement"]),
        ("SELECT id FROM leaf WHERE ((", ["unreadable_query"]),
    ],
)
def test_exports_new_tables_and_unreadable_sql_keep_a_chain(unused, sql, caveats):
    log = [*DASHBOARD, *daily(NIGHTS, "INSERT INTO leaf SELECT id FROM stage"), record(35, sql)]
    answer = answer_of(unused(log, "--format=json"))
    assert ([table["id"] for table in answer["tables"]], codes(answer)) == (["on_leaf"], caveats)


def nightly(*statements, user="etl"):
    return [line for hour, sql in enumerate(statements, 2) for line in daily(NIGHTS, sql, hour=hour, user=user)]


PAD = record(0.5, "CREATE TABLE pad (id INT); CREATE TABLE spare (id INT)")
READ = "SELECT id FROM pad"


@pytest.mark.parametrize(
    "log",
    [
        nightly("CREATE TABLE pad AS SELECT id FROM leaf", READ, "DROP TABLE pad"),
        nightly("CREATE VIEW pad AS SELECT id FROM leaf", READ, "DROP VIEW pad"),
        [PAD, *nightly("INSERT OVERWRITE pad SELECT id FROM leaf", READ, "INSERT OVERWRITE pad SELECT id FROM spare")],
        [PAD, *nightly("INSERT INTO pad SELECT id FROM leaf", READ, "INSERT OVERWRITE pad SELECT id FROM spare")],
        [PAD, *nightly("INSERT OVERWRITE spare SELECT id FROM leaf", "ALTER TABLE pad SWAP WITH spare", READ)],
    ],
    ids=["a report", "a view", "a work table", "an append", "a swap"],
)
def test_what_a_pipeline_reads_each_night_is_needed_whatever_its_edges_say(unused, log):
    assert ids(unused([*DASHBOARD, *log], "--format=json")) == ["on_leaf", "stage"]


def test_a_table_that_was_put_aside_does_not_need_the_sources_of_its_rows(unused):
    log = [PAD, *daily(range(1, 36), "INSERT INTO pad SELECT id FROM leaf")]
    log += [record(35.5, "ALTER TABLE pad SWAP WITH spare"), *daily(NIGHTS, "SELECT id FROM spare", user="bi")]
    assert set(ids(unused([*DASHBOARD, *log], "--format=json"))) == {"on_leaf", "leaf", "stage", "pad"}


def test_what_is_listed_can_be_dropped_in_that_order(unused, neo4j_server):
    report = nightly("CREATE TABLE report AS SELECT id FROM leaf", "DROP TABLE report")
    mended = daily(range(1, 30), "INSERT INTO orders (id) SELECT id FROM stage", hour=5)
    mended += daily(range(30, 41), "INSERT INTO orders (id) SELECT id FROM raw", hour=5)
    tables = answer_of(unused([*DASHBOARD, *report, *mended], "--format=json"))["tables"]
    assert [table["id"] for table in tables] == ["on_leaf", "report", "leaf", "stage"]
    drops = ";".join(f"DROP {table['kind']} {table['id']}" for table in tables)
    assert invoke(neo4j_server, "impact", "--database=shop", "--active-within=30d", "--sql", drops).exit_code == 0
    assert (
        invoke(neo4j_server, "impact", "--database=shop", "--sql", "DROP VIEW on_leaf; DROP TABLE leaf").exit_code == 1
    )


def test_a_table_from_a_dump_is_not_new_though_it_was_first_written_and_altered_last_week(
    unused, neo4j_server, tmp_path
):
    (tmp_path / "dump.sql").write_text("CREATE TABLE old (id INT); CREATE VIEW on_old AS SELECT id FROM old")
    assert invoke(neo4j_server, "ingest", "--database=shop", str(tmp_path / "dump.sql")).exit_code == 0
    log = [record(35, "INSERT INTO old SELECT id FROM raw"), record(36, "ALTER TABLE old ADD COLUMN z INT")]
    assert {"old", "on_old"} <= set(ids(unused([*DASHBOARD, *log], "--format=json")))


def test_a_column_added_within_the_period_is_too_new_but_a_renamed_one_is_not(unused):
    changes = [(2, "ADD COLUMN old INT"), (38, "RENAME COLUMN spare TO idle"), (39, "ADD COLUMN fresh INT")]
    log = [*DASHBOARD, *(record(day, f"ALTER TABLE raw {change}") for day, change in changes)]
    columns = ids(unused(log, "--format=json"), "columns")
    assert {name for name in columns if name.startswith("raw.")} == {"raw.note", "raw.idle", "raw.old"}


def test_nothing_is_unused_over_a_period_that_was_not_watched(unused):
    answer = answer_of(unused(DASHBOARD, "--since=90d", "--format=json"))
    assert (answer["watched"], answer["tables"], answer["columns"]) == (False, [], [])
    assert codes(answer) == ["queries_not_watched"]
    assert unused([], "--since=90d").stdout.startswith("Nothing can be called unused")


def test_nothing_is_unused_without_tracking(unused):
    answer = answer_of(unused(DASHBOARD, "--format=json", track="--no-track-queries"))
    assert (answer["tables"], codes(answer)) == ([], ["queries_not_tracked"])


def test_pages_join_up(unused):
    whole = ids(unused(DASHBOARD, "--format=json"))
    first = answer_of(unused([], "--limit=2", "--format=json"))
    assert (first["table_count"], codes(first)) == (3, ["left_out"])
    assert [table["id"] for table in first["tables"]] + ids(unused([], "--offset=2", "--format=json")) == whole


def test_a_period_needs_a_unit(unused):
    result = unused([], "--since=30")
    assert (result.exit_code, "such as 90d" in result.stderr) == (2, True)


def test_templates_and_the_sources_of_dated_reports_are_needed_and_an_ended_step_is_not_listed(unused):
    log = [*DASHBOARD, *script(0, "CREATE TABLE form (id INT)\nCREATE TABLE kpi (id INT)")]
    for day in NIGHTS:
        name = f"report_2026{day:04}"
        steps = [f"CREATE TABLE {name} AS SELECT id FROM kpi", f"SELECT id FROM {name}", f"DROP TABLE {name}"]
        steps += ["CREATE TABLE pad LIKE form", "SELECT id FROM pad", "DROP TABLE pad"]
        steps += ["CREATE TABLE old (id INT)", "DROP TABLE old"] if day < 4 else []
        log += [record(day + 0.5 + place / 100, sql) for place, sql in enumerate(steps)]
    assert ids(unused(log, "--format=json")) == ["on_leaf", "leaf", "stage"]
