import re

import pytest

from tests.consumer.audit.formats import FORMATS, Entry, decode, file_log, filebeat, unescaped_row, verdicts

every_format = pytest.mark.parametrize("write", FORMATS.values(), ids=FORMATS)

AWKWARD_SQL = [
    "INSERT INTO t SELECT a || b, '|Digest=|State=ERR', '|Stmt=x' FROM s",
    "INSERT INTO t SELECT a, -- the key\n b FROM s -- don\n",
    '/* {"app": "dbt", "node_id": "model.shop.t"} */ CREATE TABLE t AS SELECT "x" AS a FROM s',
    '/*\n{"app": "dbt"}\n*/ CREATE TABLE t AS SELECT \'\n{"message": "hi"}\n\' AS a FROM s',
    "INSERT INTO 订单 SELECT 金额, '😀' FROM 来源",
    "INSERT INTO t SELECT replace(p,'\\\\','/') FROM s'",
    "INSERT INTO t SELECT replace(p,'\\\\','/'), replace(q,'\\\\','/') FROM s",
    "INSERT INTO t SELECT regexp_extract(p, '\\d+', 0), 'it\\'s' FROM s",
    "INSERT INTO t SELECT 'a\n2026-01-05 10:00:00.000 was the day\n\nb' FROM s",
    'INSERT INTO t SELECT \'","digest":"\' FROM s',
    "USE ods; INSERT INTO t SELECT a FROM s; SELECT 1",
    f"INSERT INTO t SELECT '\n{file_log(Entry('DROP TABLE x')).replace(chr(39), '')}\n' FROM s",
    "?",
    "",
]


@every_format
def test_the_fields_of_an_event(write):
    entry = Entry("INSERT INTO t SELECT a FROM s")
    [found] = decode(write(entry))
    event = found.event
    assert (event.sql, event.time, event.key, event.query_id) == (entry.sql, entry.end, entry.id, entry.id)
    assert (event.catalog, event.database, event.user) == ("default_catalog", "shop", "etl")
    assert (event.connection, event.cut, event.logged) == ("192.0.2.1/192.0.2.7:41000", False, True)
    assert (found.time, found.frontend, found.skipped, found.problem) == (entry.end, "192.0.2.1", None, None)


@every_format
def test_awkward_sql_comes_out_as_it_went_in(write):
    assert [verdicts(write(Entry(sql))) for sql in AWKWARD_SQL] == [[sql] for sql in AWKWARD_SQL]


@every_format
@pytest.mark.parametrize("joint", ["\n", "\r\n", "\n\n \n"])
def test_several_records_in_one_message(write, joint):
    entries = [Entry(sql) for sql in AWKWARD_SQL] + [Entry("SELECT 1", "EOF"), Entry("DROP TABLE t", "ERR")]
    message = "\ufeff" + joint.join(map(write, entries)) + joint
    assert verdicts(message) == [*AWKWARD_SQL, "irrelevant", "failed"]


@every_format
def test_a_cut_record_is_never_a_whole_event_with_other_sql(write):
    entry = Entry("INSERT OVERWRITE t SELECT a FROM s1 UNION ALL SELECT a FROM s22")
    record = write(entry)
    inside_sql = range(record.index("INSERT") + 6, record.index("s22") + 3)
    for length in range(1, len(record), 3):
        for found in decode(record[:length]):
            if length in inside_sql:
                assert found.event.cut if found.event else found.problem.code == "truncated"
            elif found.event and not found.event.cut:
                assert (found.event.sql, found.event.database) == (entry.sql, "shop")


@pytest.mark.parametrize("change", [str.lower, str.upper])
@pytest.mark.parametrize("name", ["bare/file", "bare/file-json", "filebeat/json-log-json", "auditloader", "plugin"])
def test_keys_in_another_case(name, change):
    record = FORMATS[name](Entry("DROP TABLE t"))
    changed = re.sub(r'\|\w+=|"[\w@.]+\\*":', lambda key: change(key[0]), record)
    assert changed != record
    assert decode(changed) == decode(record)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gbk"])
def test_encodings(encoding):
    record = file_log(Entry("INSERT INTO 订单 SELECT 金额 FROM 来源"))
    assert decode(record.encode(encoding)) == decode(record)


def test_an_array_of_unescaped_rows():
    rows = ",".join(unescaped_row(Entry(sql)) for sql in AWKWARD_SQL)
    assert verdicts(f"[{rows}]") == AWKWARD_SQL


def test_the_rows_before_the_cut_in_an_array_are_kept():
    rows = [unescaped_row(Entry(f"DROP TABLE {name}")) for name in ("a", "b", "cdef")]
    message = f"[{','.join(rows)}]"
    assert verdicts(message[: message.index("cdef") + 2]) == ["DROP TABLE a", "DROP TABLE b", "truncated"]


def test_envelopes_with_nothing_between_them():
    assert verdicts("".join(filebeat(file_log(Entry(f"DROP TABLE {n}"))) for n in "ab")) == [
        "DROP TABLE a",
        "DROP TABLE b",
    ]


@pytest.mark.parametrize(
    ("name", "layers"),
    [
        ("bare/old-file", "file/text"),
        ("filebeat/json-log-json", "filebeat/json-log/json"),
        ("fluent-bit/console", "fluent-bit/console/text"),
        ("vector/file-json", "vector/file/json"),
        ("auditloader-array", "auditloader"),
    ],
)
def test_the_format_is_named(name, layers):
    assert decode(FORMATS[name](Entry("DROP TABLE t")))[0].format == layers
