"""The early filter: nearly every record is a query, and is dropped here before anything is decoded.

It need not know the format. In all of them a statement follows the word `stmt`, so a message holds only queries if
that word is never followed by anything else. A look-alike inside SQL can make it say no, but never yes.

StringZilla finds the words, ten times faster than `bytes.find`. A pattern runs only where its word stands.
"""

import re

from stringzilla import contains, count, find, translate

# In lower case, and with `=` for what follows a field's name in JSON, so that one search serves every format.
_FOLDED = bytes.maketrans(b'"\\', b"==").lower()

_STMT = rb'stmt(?=[=\\"])'
_STATE = rb'state(?:=|\\*+": ?\\*+")'
_COMMENT = rb'/\*[^*]*+\*/|--(?:[^\n\r|\\]++|\\++")*+(?:\n|\\++n)'
_BEFORE_SQL = rb'(?:=|\\*+": ?\\*+"(?:\\++[nrt]| )*+)(?:[ (\n]++|' + _COMMENT + rb")*+"
_AFTER_KEYWORD = rb"[ *(/\n\\]"
_SEMICOLON = ord(";")

_query = re.compile(_STMT + _BEFORE_SQL + rb"(?:select|show|(with))" + _AFTER_KEYWORD, re.IGNORECASE).match
_insert = re.compile(_STMT + _BEFORE_SQL + rb"insert" + _AFTER_KEYWORD, re.IGNORECASE).match
_other_statement = re.compile(_STMT + rb"(?!" + _BEFORE_SQL + rb"(?:select|show)" + _AFTER_KEYWORD + rb")", re.I).search
_inner_semicolon = re.compile(rb';(?! *+(?:\|digest=|\\*+"[,}]))', re.IGNORECASE).search
_writing_word = re.compile(rb"(?:insert|update|delete)(?![a-z0-9_])").search
_ended_in_eof = re.compile(_STATE + rb"eof", re.IGNORECASE).search
_other_state = re.compile(_STATE + rb"(?:ok|err)", re.IGNORECASE).search


def is_plain_query(payload: bytes) -> bool:
    """True only for queries, in which `Decoder.decode` would find no event. False says nothing."""
    text = translate(payload, _FOLDED)
    start, state = find(text, b"stmt="), find(text, b"state=")
    first = _query(payload, start)
    if first is None or state < 0 or contains(text, b"outfile"):
        return False
    if first.lastindex and _has_writing_word(text, start):
        return False
    if count(text, b"stmt=") > 1 and _other_statement(payload, start + 1):
        return False
    if _SEMICOLON in payload and _inner_semicolon(payload, start):
        return False
    # A query that ended in OK, not EOF, wrote a file or began a batch, and may be cut off before that shows.
    # The SQL itself may show a state, so no other one may be there either.
    if count(text, b"state=") > 1 and _other_state(payload, state):
        return False
    return _ended_in_eof(payload, state) is not None


def is_lone_insert(payload: bytes) -> bool:
    """True only for one INSERT, in which `Decoder.decode` would find no query. False says nothing."""
    text = translate(payload, _FOLDED)
    start = find(text, b"stmt=")
    if _insert(payload, start) is None or count(text, b"stmt=") > 1:
        return False
    return _SEMICOLON not in payload or not _inner_semicolon(payload, start)


def _has_writing_word(text: bytes, start: int) -> bool:
    is_likely = contains(text, b"insert") or contains(text, b"update") or contains(text, b"delete")
    return bool(is_likely and _writing_word(text, start))
