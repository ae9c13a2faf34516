import json
import random

import pytest

from lineage_core import analyze
from lineage_core.analysis import Analysis
from lineage_core.model.credentials import redact
from lineage_core.model.events import Event
from lineage_core.model.options import Options
from tests.lineage_core.graph.describing import arrows, event, played
from tests.lineage_core.model.test_credentials import nested

SECRET = "73519246"
DATA = [
    "a",
    "lower(trim(cast(a AS VARCHAR(64))))",
    "concat(a, ')')",
    "concat(a, 'x,y', \"(\")",
    r"replace(a, '\\', 'it\'s')",
    "concat(a, '', 'it''s')",
    "[a, 'x'][1]",
    "a /* first, */",
    "concat(" + "a, " * 100 + "a)",
    "aes_decrypt(a, '<>')",
]
KEYS = [
    "'<>'",
    '"<>"',
    "('<>')",
    "x'<>'",
    "<>",
    "0x<>",
    "1.<>",
    "$$<>$$",
    "unhex('<>')",
    "sha2('<>', 256)",
    "cast('<>' AS VARCHAR(16))",
    "concat('<>', b, '<>')",
    r"'a\'),<>'",
    "'''<>'",
    "b /* <> */",
    "b -- <>\n",
    "(SELECT '<>')",
    "b, '<>'",
    "'k', from_base64('<>'), 'AES_128_CBC'",
]
CALLS = [f"AES_Encrypt\n({data}, {key})".replace("<>", SECRET) for data in DATA for key in KEYS]


def unnested(text, depth):
    for _ in range(depth):
        outer = json.loads(text)
        assert outer["after"] == "kept"
        text = outer["message"]
    return text


@pytest.mark.parametrize("depth", range(4))
def test_every_literal_of_a_key_goes_and_the_rest_stays(depth):
    for call in CALLS:
        sql = f"SELECT {call} AS x, 'kept', 42 FROM s"
        redacted = redact(nested(sql, depth))
        assert SECRET not in redacted, call
        assert unnested(redacted, depth) == redact(sql)
        assert redact(sql).endswith(") AS x, 'kept', 42 FROM s"), call
        assert redact(redacted) == redacted


@pytest.mark.parametrize("key", KEYS)
def test_a_redacted_statement_gives_the_same_edges(key):
    def edges(sql):
        graph = analyze(f"CREATE TABLE s (a INT, b INT); {sql}").to_dict()
        return [(edge["source"], edge["target"]) for edge in graph["column_edges"]]

    sql = f"CREATE TABLE t AS SELECT aes_encrypt(a, {key.replace('<>', SECRET)}) AS x FROM s"
    assert edges(redact(sql)) == edges(sql) != []


@pytest.mark.parametrize("depth", range(3))
def test_a_record_that_is_cut_anywhere_keeps_no_part_of_the_key(depth):
    for call in random.Random(depth).sample(CALLS, 25):
        record = nested(f"|State=OK|Stmt=SELECT {call} FROM s|Digest=", depth)
        for end in range(record.index(SECRET), len(record)):
            assert SECRET[:3] not in redact(record[:end]), record[:end]


@pytest.mark.parametrize(
    "text",
    [
        "CREATE VIEW v (`aes_decrypt(a, '<>')`) AS SELECT 1",
        "SELECT `aes_decrypt(``a``, unhex('<>'))`, sm4_encrypt(`aes_decrypt(a, '<>')`, b) FROM q",
        "SELECT `aes_decrypt`(a, '<>') AS \"aes_decrypt(a, '<>')\"",
        r"PREPARE p FROM 'SELECT aes_decrypt(a, \'<>\'), aes_decrypt(a, ''<>'') FROM s'",
        "SET PASSWORD = PASSWORD(concat('<>', '<>'))",
        '[{"id":"1","stmt":"SELECT "a", aes_encrypt(a, "<>") FROM s","digest":""}]',
        r'{"Stmt":"SELECT aes_encrypt(\u0027\u5bc6\u0027,\n\u0027<>\u0027)","Digest":""}',
    ],
)
def test_calls_in_names_strings_and_rows(text):
    assert redact(text.replace("<>", SECRET)) == text.replace("<>", "***")


def test_a_call_that_never_closes_loses_its_arguments_and_not_the_fields_after_it():
    assert redact(f"|Stmt=SELECT aes_encrypt(a', '{SECRET}') FROM s|Digest=|X=1") == (
        "|Stmt=SELECT aes_encrypt(a',***|Digest=|X=1"
    )


@pytest.mark.parametrize("keep_literals", [False, True])
def test_no_key_reaches_the_graph_even_in_a_columns_name(keep_literals):
    analysis = Analysis(Options(keep_literals=keep_literals))
    calls = [f"aes_decrypt(a, {key})".replace("<>", SECRET) for key in KEYS]
    views = [f"CREATE VIEW v{number} AS SELECT {call} FROM s" for number, call in enumerate(calls)]
    views += [f"CREATE VIEW w AS SELECT `{calls[0]}` AS x FROM (SELECT {calls[0]} FROM s) q"]
    views += [f"CREATE VIEW u (`{calls[8]}`) AS SELECT {calls[8]} AS `{calls[8]}` FROM s"]
    analysis.apply([Event(sql=";".join(["CREATE TABLE s (a INT, b INT)", *views]), time=0, key="", database="db")])
    graph = analysis.to_dict()
    assert len(graph["jobs"]) == len(views)
    stored = [(table, analysis.store.incoming(key).current_jobs()) for key, table in analysis.store.tables.items()]
    assert SECRET not in repr([graph, stored])


@pytest.mark.parametrize("quotes", ["\u2018\u2019", "\u201c\u201d", "\u201e\u201c", "\xab\xbb", "\uff07\uff07"])
@pytest.mark.parametrize(
    "text",
    [
        "SELECT aes_encrypt(a, <k-{}\u2019s)>) FROM s",
        "SELECT sm4_decrypt(a, unhex(<k{}>)) FROM s",
        "CREATE USER u IDENTIFIED BY <{}>",
        "SELECT * FROM FILES(<aws.s3.secret_key> = <it\u2019s {}>, 'format' = 'csv')",
        "SELECT * FROM FILES('aws.s3.secret_key' = <{}>)",
    ],
)
def test_a_secret_in_typographic_quotes(text, quotes):
    sql = text.format(SECRET).replace("<", quotes[0]).replace(">", quotes[1])
    for depth in range(3):
        redacted = redact(nested(sql, depth))
        assert SECRET not in redacted
        assert unnested(redacted, depth) == redact(sql)


@pytest.mark.parametrize("encoding", ["cp1252", "gbk"])
def test_typographic_quotes_in_a_record_that_is_not_utf_8(encoding):
    record = f"|Stmt=SELECT aes_encrypt(a, \u2018k{SECRET}\u2019)|Digest=".encode(encoding)
    assert redact(record.decode(errors="surrogateescape")) == "|Stmt=SELECT aes_encrypt(a,***|Digest="


@pytest.mark.parametrize("after", ["", ".", ": see", "*", "abc", "\u3002"])
def test_typographic_quotes_in_a_string_leave_the_rest_of_the_statement(after):
    sql = "CREATE TABLE t (a INT COMMENT 'token=\u201c{}\u201d" + after + "', b INT)"
    assert redact(sql.format(SECRET)) == sql.format("***")


@pytest.mark.parametrize(
    "text",
    [
        "CREATE USER u IDENTIFIED BY \u201cJames\u2019 {}\u201d",
        "CREATE USER u IDENTIFIED BY \u2018ab\u201d.{}\u2019",
        'SELECT * FROM FILES(\u201caccess_key\u201d = \u201cid", \u201csecret_key\u201d = \u201c{}\u201d)',
        "SELECT * FROM FILES(\u2018access_key\u2019 = \u2018id', \u2018secret_key\u2019 = \u2018{}\u2019)",
        "SELECT aes_encrypt(a\uff0c\u2018k{}\u2019) FROM s",
        "SELECT aes_encrypt(a\uff0c'k{}'), b FROM s",
        "SELECT aes_encrypt\uff08a\uff0c\u2018k{}\u2019\uff09 FROM s",
    ],
)
def test_mixed_quotes_and_full_width_punctuation(text):
    for depth in range(3):
        assert SECRET not in redact(nested(text.format(SECRET), depth))


@pytest.mark.parametrize("quote", ["\u201c", '"'])
def test_a_secret_that_never_closes_in_a_comment_costs_a_waiting_write_no_edge(quote):
    write = f"INSERT INTO t (x) SELECT a FROM s -- token={quote}{SECRET}\n UNION ALL SELECT b FROM r"
    analysis = played(event("BEGIN", 1), event(write, 1.01), keep_literals=True)
    assert SECRET not in repr(analysis.store.connections)
    analysis.apply([event("COMMIT", 1.02)])
    assert arrows(analysis.to_dict()) == {"s -> t", "r -> t"}
