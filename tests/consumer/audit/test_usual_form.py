"""The short cut for usual messages never changes what they decode to."""

import random

import pytest

from consumer.audit import text_body
from consumer.audit.usual_form import UsualForm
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
        if chance.random() < 0.4:
            line = mangled(chance, line.encode())[:5000].decode(errors="replace")
        yield chance.choice(list(SHIPPERS.values()))(line).encode()


def forget_layouts(monkeypatch):
    monkeypatch.setattr(text_body, "_layouts", {})
    monkeypatch.setattr(text_body, "_learn", lambda *_: None)


@pytest.mark.parametrize("track_queries", [False, True])
def test_it_gives_what_the_long_way_gives(monkeypatch, track_queries):
    usual = [message for message in messages(random.Random(1)) if UsualForm().record(message.decode())]
    assert len(usual) > 400
    short = [decode(message, track_queries) for message in usual]
    monkeypatch.setattr(UsualForm, "record", lambda *_: None)
    forget_layouts(monkeypatch)
    for message, found in zip(usual, short, strict=True):
        assert decode(message, track_queries) == found, message


def test_a_known_layout_gives_the_fields_that_splitting_gives(monkeypatch):
    chance = random.Random(2)
    lines = [
        file_log(Entry(random_sql(chance), head=chance.choice(HEADS), tail=chance.choice(TAILS))) for _ in range(1500)
    ]
    lines = [
        mangled(chance, line.encode())[:5000].decode(errors="replace") if chance.random() < 0.3 else line
        for line in lines
    ]
    bodies = [line[line.find("|") :] for line in lines]
    splits = []
    split = text_body._pairs
    monkeypatch.setattr(text_body, "_pairs", lambda text: splits.append(text) or split(text))
    by_layout = [text_body.read_text_body(body) for body in bodies]
    assert len(splits) < len(bodies)
    forget_layouts(monkeypatch)
    assert by_layout == [text_body.read_text_body(body) for body in bodies]


def test_one_decoder_tells_shippers_apart_in_any_order():
    chance, usual = random.Random(3), UsualForm()
    for message in messages(chance):
        assert usual.record(message.decode()) == UsualForm().record(message.decode())
