"""The short cut for usual messages never changes what they decode to."""

import random

import pytest

from consumer.audit import decoder
from consumer.audit.usual_form import usual_record
from tests.consumer.audit.formats import SHIPPERS, Entry, decode, file_log
from tests.consumer.audit.fuzz import mangled, random_sql

TAILS = [
    {},
    {"HitMvs": "a,b", "IsForwardToLeader": False, "SessionId": "s1", "QuerySource": "TASK", "PreparedStmtId": 4},
    {"EventType": "BEFORE_QUERY"},
    {"QueriedRelations": "[a.b.c, d.e.f]"},
]
HEADS = [
    {},
    {},
    {"QueryId": "NaN"},
    {"Client": "", "AuthorizedUser": ""},
    {"ScanRows": None},
    {"ScanRows": 0},
    {"Db": "a b "},
]


def messages(chance):
    for _ in range(4000):
        entry = Entry(random_sql(chance), chance.choice(["OK", "EOF", "OK", "EOF", "ERR"]))
        entry.head, entry.tail = chance.choice(HEADS), chance.choice(TAILS)
        line = file_log(entry, module=chance.choice(["query"] * 5 + ["slow_query"]))
        line = line.replace("|Catalog=", "|ResourceGroup=|Catalog=", 1)
        line = line.replace("|ScanRows=", "|ScanBytes=0|ScanRows=", 1).replace("|StmtId=", "|ReturnRows=0|StmtId=", 1)
        if chance.random() < 0.4:
            line = mangled(chance, line.encode())[:5000].decode(errors="replace")
        yield chance.choice(list(SHIPPERS.values()))(line).encode()


@pytest.mark.parametrize("track_queries", [False, True])
def test_it_gives_what_the_long_way_gives(monkeypatch, track_queries):
    usual = [message for message in messages(random.Random(1)) if usual_record(message)]
    assert len(usual) > 400
    short = [decode(message, track_queries) for message in usual]
    monkeypatch.setattr(decoder, "usual_record", lambda payload: None)
    for message, found in zip(usual, short, strict=True):
        assert decode(message, track_queries) == found, message
