"""`is_plain_query` for thousands of messages at once, in one pass of Hyperscan over their bytes.

The patterns pick out messages for which `is_plain_query` is surely true. It judges all the others itself, so the
answer is always its own.
"""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, repeat
from operator import add

import hyperscan

from consumer.audit.prefilter import is_plain_query

_SEPARATOR = b"\x00\xfe\xfd"
_WITHIN = r"[^\x00]*"  # no pattern reaches from one message into the next
_COMMENT = r'/\*[^*\x00]*\*/|--([^\n\r|\\\x00]|\\+")*(\n|\\+n)'
_STMT = r'stmt(=|\\*": ?\\*")'
_QUERY = rf"{_STMT}([ (\n]|{_COMMENT})*(select|with|show)[ *(/\n\\]"
_ANY_STMT = r'stmt[=\\"]'

# A query that ended in EOF. JSON can have the two fields in either order.
_QUERIES = (rf'[="]eof{_WITHIN}{_QUERY}', rf'{_QUERY}{_WITHIN}"eof')
_DOUBTS = (
    rf"{_ANY_STMT}{_WITHIN}{_ANY_STMT}",
    "outfile",
    r'state(=|\\*": ?\\*")(ok|err)',
    r"(insert|update|delete)[^a-z0-9_]",
    # A semicolon that does not end the SQL, which `|Digest=`, `",` or `"}` would show.
    r'; *([^ |\\"]|\\+[^\\"]|\\*"[^,}]|\|([^d]|d([^i]|i([^g]|g([^e]|e([^s]|s([^t]|t[^=])))))))',
    r"\x00([^\xfe]|\xfe[^\xfd])",
)
_DOUBT, _MATCH = 0, 1


class BatchFilter:
    """Not for use from two threads at once."""

    def __init__(self) -> None:
        self._database = hyperscan.Database()
        patterns = [pattern.encode() for pattern in (*_QUERIES, *_DOUBTS)]
        kinds = [_MATCH] * len(_QUERIES) + [_DOUBT] * len(_DOUBTS)
        self._database.compile(patterns, ids=kinds, flags=hyperscan.HS_FLAG_CASELESS)

    def kept(self, payloads: Sequence[bytes | None]) -> list[int]:
        """The places of those that are not plain queries, in order."""
        values = [payload or b"" for payload in payloads]
        match_ends: tuple[list[int], list[int]] = ([], [])
        values.append(b"")
        self._database.scan(_SEPARATOR.join(values), lambda kind, _, end, __, ___: match_ends[kind].append(end))
        values.pop()
        ends = list(accumulate(map(add, map(len, values), repeat(len(_SEPARATOR)))))
        unsure = set(range(len(values))).difference(map(bisect_right, repeat(ends), match_ends[_MATCH]))
        unsure.update(bisect_right(ends, end - 1) for end in match_ends[_DOUBT])
        return sorted(place for place in unsure if not is_plain_query(values[place]))
