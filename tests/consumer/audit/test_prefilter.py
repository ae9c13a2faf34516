import random

import pytest

from consumer.audit.prefilter import is_lone_insert, is_plain_query
from tests.consumer.audit.formats import FORMATS, Entry, decode, verdicts
from tests.consumer.audit.fuzz import random_message


@pytest.mark.parametrize("write", FORMATS.values(), ids=FORMATS)
def test_ordinary_queries_are_dismissed_in_every_format(write):
    queries = ["SELECT a FROM s WHERE b = 'x'", " select 1;", '/* {"a": 1} */ (SELECT 1)', "SHOW TABLES", "select\n1"]
    assert [sql for sql in queries if not is_plain_query(write(Entry(sql, "EOF")).encode())] == []


def test_a_query_with_ctes_is_dismissed():
    assert is_plain_query(FORMATS["bare/file"](Entry("WITH c AS (SELECT 1) SELECT * FROM c", "EOF")).encode())


def test_dismissing_never_changes_an_answer():
    chance = random.Random(1)
    messages = [random_message(chance) for _ in range(6000)]
    dismissed = [message for message in messages if is_plain_query(message.encode())]
    assert len(dismissed) > 300
    assert [message for message in dismissed if set(verdicts(message)) != {"irrelevant"}] == []


def test_a_lone_insert_holds_no_query():
    chance = random.Random(2)
    dismissed = [message for _ in range(6000) if is_lone_insert((message := random_message(chance)).encode())]
    assert len(dismissed) > 200
    events = [part.event for message in dismissed for part in decode(message, track_queries=True) if part.event]
    assert [event.sql for event in events if event.is_query] == []


def test_a_query_after_a_line_comment_or_with_columns_named_like_dml_is_dismissed():
    for sql in ("-- Looker '{\"user_id\":4}'\nSELECT 1", "WITH c AS (SELECT updated_at, is_deleted FROM s) SELECT 1"):
        for name in ("bare/file", "filebeat/file", "vector/file-json"):
            assert is_plain_query(FORMATS[name](Entry(sql, "EOF")).encode())


@pytest.mark.parametrize("state", ["OK", "ERR"])
def test_a_write_that_looks_like_a_query_is_kept_for_its_state(state):
    sql = '-- C:\\n select x\nINSERT INTO t SELECT a FROM s WHERE b = "EOF"'
    payloads = [write(Entry(sql, state)).encode() for write in FORMATS.values()]
    assert not any(map(is_plain_query, payloads))
