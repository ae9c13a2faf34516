"""What the fields of a record mean."""

import pytest

from consumer.audit.decoder import FLATTENED, GARBLED
from tests.consumer.audit.formats import (
    FALLBACK,
    START,
    Entry,
    compact,
    console,
    decode,
    file_log,
    filebeat,
    json_body,
    json_log,
    old_file_log,
    row,
    text_body,
    verdicts,
)

INSERT = "INSERT INTO t SELECT a FROM s"


def event_of(record, **settings):
    [found] = decode(record, **settings)
    return found.event


@pytest.mark.parametrize(
    ("entry", "verdict"),
    [
        (Entry(INSERT, head={"ErrorCode": "ANALYSIS_ERR"}), INSERT),
        (Entry(INSERT, tail={"IsForwardToLeader": "true", "AFieldOfTomorrow": "[a, b]"}), INSERT),
        (Entry(INSERT, "ERR"), "failed"),
        (Entry(INSERT, "ERR", tail={"ErrorMessage": "near 'a|b'"}), "failed"),
        (Entry(INSERT, "NOOP"), "irrelevant"),
        (Entry(INSERT, "MAYBE"), "undecodable"),
        (Entry(INSERT, head={"State": None}), "undecodable"),
        (Entry(INSERT, tail={"EventType": "BEFORE_QUERY"}), "irrelevant"),
        (Entry(INSERT, tail={"EventType": "AFTER_QUERY"}), INSERT),
        (Entry(f"EXPLAIN ANALYZE {INSERT}", "EOF"), "irrelevant"),
        (Entry(INSERT, "EOF"), "irrelevant"),
        (Entry(f"SUBMIT TASK AS {INSERT}", "EOF"), f"SUBMIT TASK AS {INSERT}"),
        (Entry(f"{INSERT}; SELECT 1", "EOF", head={"IsQuery": "true"}), f"{INSERT}; SELECT 1"),
        (Entry("SELECT a FROM s INTO OUTFILE 's3://b/x'"), "SELECT a FROM s INTO OUTFILE 's3://b/x'"),
        (Entry("SELECT 1", "ERR"), "irrelevant"),
        (Entry("INSERT INTO t VALUES (1)"), "INSERT INTO t VALUES (?)"),
        (Entry("", query_id=""), "irrelevant"),
    ],
)
@pytest.mark.parametrize("body", [text_body, json_body])
def test_what_counts_as_an_event(entry, verdict, body):
    assert verdicts(console(entry, body)) == [verdict]


def test_logins_and_announcements_in_other_formats():
    assert verdicts(file_log(Entry(""), module="connection")) == ["irrelevant"]
    assert verdicts(compact(row(Entry(""), "connection"))) == ["irrelevant"]
    assert verdicts(compact(row(Entry(INSERT), type="BEFORE_QUERY"))) == ["irrelevant"]


def test_a_slow_query_is_an_event_with_the_key_of_its_copy():
    entry = Entry(INSERT)
    records = [file_log(entry), file_log(entry, module="slow_query"), compact(row(entry, "slow_query"))]
    assert {event_of(record).key for record in records} == {entry.id}


@pytest.mark.parametrize("query_id", ["NaN", "", "null"])
def test_without_a_query_id_only_copies_share_a_key(query_id):
    entries = [
        Entry(INSERT, query_id=query_id),
        Entry(INSERT, query_id=query_id, start=START + 1),
        Entry(INSERT, query_id=query_id, head={"feIp": "192.0.2.2"}),
        Entry(INSERT + "2", query_id=query_id),
    ]
    events = [event_of(file_log(entry, module=module)) for entry in entries for module in ("query", "slow_query")]
    assert len({event.key for event in events}) == len(entries)
    assert {event.query_id for event in events} == {None}


def test_the_session():
    old = event_of(file_log(Entry(INSERT, database="default_cluster:dw", head={"Catalog": None})))
    assert (old.catalog, old.database) == ("default_catalog", "dw")
    new = event_of(file_log(Entry(INSERT, database="", head={"Catalog": "lake"}, tail={"SessionId": "s1"})))
    assert (new.catalog, new.database, new.connection) == ("lake", "", "s1")


def test_a_refresh():
    event = event_of(file_log(Entry(INSERT, head={"Catalog": "", "ScanRows": None}, tail={"QuerySource": "MV"})))
    assert (event.catalog, event.source, event.scanned_nothing) == ("default_catalog", "MV", False)
    assert event_of(file_log(Entry(INSERT, head={"ScanRows": 0}))).scanned_nothing


def test_times():
    entry = Entry(INSERT, duration=600_000)
    eight_hours = 8 * 3_600_000
    assert event_of(file_log(entry), time_zone="+08:00").time == entry.end
    assert event_of(old_file_log(entry), time_zone="Asia/Shanghai").time == entry.end - eight_hours
    assert event_of(compact(row(entry)), time_zone="-08:00").time == entry.end + eight_hours
    assert event_of(compact(row(entry, timestamp=START // 1000, queryTime=-1))).time == START
    assert event_of(compact(row(entry, timestamp="soon"))).time == FALLBACK
    for timestamp in (None, 0, "9" * 30, "inf"):
        entry.head = {"Timestamp": timestamp}
        assert event_of(filebeat(file_log(entry))).time == entry.end
        assert event_of(filebeat(json_log(entry))).time == entry.end


def test_users_are_left_out_by_pattern():
    records = "\n".join(file_log(Entry(INSERT, user=user)) for user in ("ADHOC_ann", "default_cluster:root", "rooted"))
    assert verdicts(records, exclude_users="adhoc_*, root") == ["excluded", "excluded", INSERT]


@pytest.mark.parametrize(
    ("entry", "verdict"),
    [
        (Entry("SELECT a FROM s<", "EOF"), "irrelevant"),
        (Entry("SELECT a FROM s< INTO OUTFILE 's3://b/x'"), "truncated"),
        (Entry("INSERT INTO t VALUES (1), ('a<')"), "INSERT INTO t VALUES (?)"),
        (Entry(f"{INSERT}<", "ERR"), "failed"),
        (Entry(INSERT, head={"QueryId": "12<34"}), "truncated"),
    ],
)
def test_cut_records_that_are_no_events(entry, verdict):
    assert verdicts(file_log(entry).partition("<")[0]) == [verdict]


def test_a_look_alike_does_not_pass_for_the_end_of_a_cut_record():
    record = file_log(Entry("INSERT INTO t SELECT '|Digest=|State=OK', '|Digest=x' FROM s<"))
    assert event_of(record.partition("<")[0]).cut


@pytest.mark.parametrize("start", ["INSERT INTO t SELECT 'abc", "/* dbt", "INSERT INTO t SELECT f(a"])
def test_a_cut_record_does_not_swallow_the_next(start):
    following = ["/* it's dbt */ DROP TABLE a", "DROP TABLE b"]
    records = [file_log(Entry(f"{start}<")).partition("<")[0], *(file_log(Entry(sql)) for sql in following)]
    assert verdicts("\n".join(records)) == [start, *following]


@pytest.mark.parametrize(
    ("size", "cut"), [(1_048_576, True), (1_048_575, True), (1_048_000, False), (1_100_000, False)]
)
def test_auditloader_cuts_without_a_sign(size, cut):
    assert event_of(compact(row(Entry(INSERT.ljust(size))))).cut is cut


def test_a_comment_that_swallowed_the_rest():
    assert decode(old_file_log(Entry(f"{INSERT} -- both UNION ALL SELECT 1")))[0].problem is FLATTENED
    assert decode(old_file_log(Entry(f"-- nightly {INSERT}")))[0].problem is FLATTENED
    assert decode(file_log(Entry(f"{INSERT} -- both UNION ALL SELECT a FROM s2")))[0].problem is FLATTENED
    for sql in (
        f"{INSERT} -- copied from staging",
        f"{INSERT} -- SELECT a FROM s2\n",
        f"{INSERT} WHERE '-- select from'",
    ):
        assert verdicts(file_log(Entry(sql))) == [sql]


def test_bad_bytes_matter_only_in_names():
    assert decode(file_log(Entry("INSERT INTO café SELECT a FROM s")).encode("latin-1"))[0].problem is GARBLED
    assert event_of(file_log(Entry(f"{INSERT} WHERE b = 'Müller'")).encode("latin-1")).sql.startswith(INSERT)
    assert event_of(compact(row(Entry(f"{INSERT} -- X\n"))).replace("X", "\\ud83d")).sql == f"{INSERT} -- ?\n"
    assert event_of(compact(row(Entry(INSERT), X=1)).replace("X", "\\ud83d")).sql == INSERT


def test_the_size_limit():
    assert verdicts(file_log(Entry(INSERT)), max_record_bytes=100) == ["too_large"]
    assert verdicts(file_log(Entry("SELECT 1", "EOF")), max_record_bytes=100) == ["irrelevant"]


@pytest.mark.parametrize(
    "line",
    [
        "",
        "2026-01-05 10:00:00.000Z INFO (leaderCheckpointer|90) [Checkpoint.run():12] begin |Stmt=DROP TABLE t",
        "2026-01-05 10:00:00.000Z WARN (main|1) [A.b():1] failed\njava.io.IOException: no\n\tat a.B.c(B.java:1)",
        '2026-01-05 10:00:00.000Z INFO (main|1) [A.b():1] {"tablets": [1, 2]}',
        "\tat com.starrocks.qe.StmtExecutor.execute(StmtExecutor.java:1)",
        "Caused by: java.lang.NullPointerException",
        '{"@timestamp":"2026-01-05 10:00:00.000Z","level":"INFO","thread.name":"main","message":"started"}',
    ],
)
def test_other_logging_is_only_counted(line):
    assert verdicts(line) == verdicts(filebeat(line)) == ["not_audit"]


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (b"hello", "no audit record"),
        (b'{"order": 7}', "no `stmt`"),
        (b" b FROM s|Digest=|Warehouse=w", "join multi-line records"),
        (b"\x82\xaa@timestamp\xcb\x00\x01", "msgpack"),
        (b"\t".join([b"x"] * 25), "delimited"),
        (b"2026-01-05 10:00:00,000 [query] |Client=a|Ctl=internal|State=OK|Time(ms)=1|Stmt=drop table t", "Doris"),
        (b"[" * 20 + b'{"a":1}' + b"]" * 20, "nested too deeply"),
    ],
)
def test_what_cannot_be_decoded_names_the_cause(message, cause):
    [found] = decode(message)
    assert found.problem.code == "undecodable"
    assert cause in found.problem.message


def test_stray_lines_after_a_record_are_reported_unless_it_is_the_console():
    assert verdicts(file_log(Entry(INSERT)) + "\nhello") == [INSERT, "undecodable"]
    assert verdicts(console(Entry(INSERT)) + "\nhello") == [INSERT, "not_audit"]
    assert verdicts(compact({"log": "hello\n", "stream": "stderr"})) == ["not_audit"]


@pytest.mark.parametrize("lines", ['  {"a":1},\n' * 50, "[\n"])
def test_json_inside_sql_starts_no_record(lines):
    sql = f"INSERT INTO t SELECT '\n{lines}' x, a FROM s"
    assert [found.event.sql for found in decode(file_log(Entry(sql)))] == [sql]
