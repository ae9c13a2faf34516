"""Says of each audit record whether it is an event, is skipped, or cannot be read."""

import re
from enum import StrEnum
from fnmatch import translate
from functools import lru_cache

import msgspec
import orjson

from consumer.audit import logged_sql
from consumer.audit.encoding import to_text
from consumer.audit.envelopes import unwrap_frame, unwrap_message
from consumer.audit.prefilter import is_plain_query
from consumer.audit.records import AuditRecord, Fields, Found, Other
from consumer.audit.times import milliseconds
from consumer.audit.usual_form import UsualForm
from consumer.settings.audit import AuditSettings
from lineage_core.model.events import Event
from lineage_core.model.names import BUILT_IN_CATALOG, digest
from lineage_core.model.options import DAY
from lineage_core.model.problems import CUT_RECORD, Code, Problem
from lineage_core.model.runs import Cost
from lineage_core.syntax.relevance import harmless_opening, may_matter, outline
from lineage_core.syntax.values import without_values

_AUDITLOADER_LIMIT = 1_048_576
_OLD_CLUSTER_PREFIX = "default_cluster:"
_NO_QUERY_ID = ("nan", "null", "00000000-0000-0000-0000-000000000000")
_NO_EXECUTION = ("BEFORE_QUERY", "CONNECTION", "DISCONNECTION")
_INSERT = re.compile(r"(?:\s++|/\*(?>.*?\*/))*+insert\b", re.IGNORECASE | re.DOTALL)

_QUERY_WORDS = frozenset({"select", "with", "execute", "prepare"})
_QUERY_IN_BATCH = re.compile(r"(?:^|;)[\s(]*+(?:select|with)\b", re.IGNORECASE)
_QUERY_IN_SET = re.compile(r"(?:^|;)\s*+set\b[^;@]*+@[^;]*?\bfrom\b", re.IGNORECASE)
_MAX_ERROR_CHARACTERS = 1000
_START_BYTES = 65_536
_MAX_FIGURE = 2**53
_MAX_DURATION = 365 * DAY

FLATTENED = Problem(Code.TRUNCATED, "the SQL lost its line breaks, so a -- comment hides the rest of it")
GARBLED = Problem(Code.UNDECODABLE, "a name in the SQL is in neither UTF-8, UTF-16 nor GBK: convert it to UTF-8")


class Skip(StrEnum):
    NOT_AUDIT = "not_audit"
    IRRELEVANT = "irrelevant"
    FAILED = "failed"
    EXCLUDED = "excluded"


_IRRELEVANT, _FAILED = Skip.IRRELEVANT, Skip.FAILED  # looking up a member is slow


class Decoded(msgspec.Struct, gc=False):
    """One of `event`, `skipped` and `problem` is set. A query or a failed statement may have an event as well."""

    event: Event | None
    skipped: Skip | None
    problem: Problem | None
    time: int
    """When the statement ended, else the fallback time."""
    frontend: str = ""
    format: str = ""
    """The layers from the outside in, such as `filebeat/file/text`; empty for what is no audit record."""
    unread: Event | None = None
    """With a problem, what can be made out of the record. It must not be applied."""


class Decoder:
    """Judges each record alone, and never raises on one. Copies of an event share its key; all are returned."""

    def __init__(self, settings: AuditSettings, *, track_queries: bool = False) -> None:
        """Make a decoder. With `track_queries` queries are events too, so do not drop them with `is_plain_query`."""
        self._track_queries = track_queries
        self._zone = settings.zone()
        self._max_bytes = settings.max_record_bytes
        excluded = re.compile("|".join(map(translate, settings.exclude_users)) or "(?!)", re.IGNORECASE)
        self._excludes = lru_cache(1000)(lambda user: user is not None and excluded.match(user) is not None)
        self._usual_record = UsualForm().record
        self._too_large = Problem(Code.TOO_LARGE, f"the record is over max_record_bytes ({self._max_bytes:,})")

    def decode(self, payload: bytes, fallback_time: int) -> list[Decoded]:
        """Decode a Kafka message to one entry or more. `fallback_time` serves a record that holds no time."""
        if len(payload) > self._max_bytes:
            return [self._oversized(payload, fallback_time)]
        text = to_text(payload)
        if record := self._usual_record(text):
            return self.judge(record, fallback_time)
        decoded = [each for found in unwrap_message(text) for each in self.judge(found, fallback_time)]
        return decoded or [_verdict(Skip.NOT_AUDIT, fallback_time)]

    def decode_frame(self, text: str, fallback_time: int) -> list[Decoded]:
        """Decode one frame of a file. An array may be of any size there: the limit is on each row's SQL."""
        if record := self._usual_record(text):
            return self.judge(record, fallback_time)
        return [each for found in unwrap_frame(text) for each in self.judge(found, fallback_time)]

    def _oversized(self, payload: bytes, fallback_time: int) -> Decoded:
        start = next(unwrap_message(to_text(payload[:_START_BYTES])), None)
        if is_plain_query(payload):
            if self._track_queries and isinstance(start, AuditRecord):
                start.cut = True  # so that its tables get a note, and do not look unused
                last = self.judge(start, fallback_time)[-1]
                query = last.event if last.event and last.event.is_query else None
                return Decoded(query, Skip.IRRELEVANT, None, last.time, last.frontend, last.format)
            return _verdict(Skip.IRRELEVANT, fallback_time)
        if isinstance(start, AuditRecord) and without_values(_sql_of(start)):
            return self.judge(start, fallback_time)[0]
        unread = event_of(start, _sql_of(start), fallback_time) if isinstance(start, AuditRecord) else None
        return Decoded(None, None, self._too_large, fallback_time, unread=unread)

    def judge(self, found: Found, fallback_time: int) -> list[Decoded]:
        """Decode a record whose fields have been found."""
        if isinstance(found, Other):
            return [_verdict(found.problem or Skip.NOT_AUDIT, fallback_time)]
        fields = found.fields
        time, sql = self._end_time(found) or fallback_time, _sql_of(found)
        state, frontend = (fields.state or "").upper(), fields.feip or ""
        if _is_no_execution(found, sql):
            return [Decoded(None, _IRRELEVANT, None, time, frontend, found.format)]
        opening = harmless_opening(sql)
        matters = may_matter(sql, opening)
        if opening is None and (values := without_values(sql)):
            return [self._values(found, values, state, time)]
        objection = self._objection(found, sql, state, matters)
        if objection is _FAILED:
            return [Decoded(self._failure(found, sql, time), objection, None, time, frontend, found.format)]
        if isinstance(objection, Problem):
            return [Decoded(None, None, objection, time, frontend, found.format, event_of(found, sql, time))]
        event = None if objection else event_of(found, sql, time)
        word = opening and opening.lastgroup
        if self._track_queries and (query := self._query(found, sql, state, word, matters, time)):
            as_query = Decoded(query, _IRRELEVANT, None, time, frontend, found.format)
            # A batch can both write and read.
            return [Decoded(event, None, None, time, frontend, found.format), as_query] if event else [as_query]
        return [Decoded(event, objection, None, time, frontend, found.format)]

    def _values(self, record: AuditRecord, sql: str, state: str, time: int) -> Decoded:
        """Judge an INSERT of constants. Its values are gone already, so it does not matter if some were cut off."""
        record.cut = False
        objection, event = self._objection(record, sql, state, True), None
        if objection is None:
            event = event_of(record, sql, time)
            event.is_values = True
        elif objection is _FAILED and (event := self._failure(record, sql, time)):
            event.error = record.fields.errorcode or None  # its message may quote the values
        skipped = _IRRELEVANT if isinstance(objection, Problem) else objection
        return Decoded(event, skipped, None, time, record.fields.feip or "", record.format)

    def _failure(self, record: AuditRecord, sql: str, time: int) -> Event | None:
        """Make the event of a failed statement. Damaged text could be taken for another job's, so it gets none."""
        is_damaged = record.cut or record.is_partial or _is_flattened(record, sql) or logged_sql.has_garbled_name(sql)
        if is_damaged or self._is_too_large(sql) or self._excludes(_name(record.fields.user or "")):
            return None
        event = event_of(record, sql, time)
        error = ": ".join(filter(None, (record.fields.errorcode, record.fields.errormessage)))
        event.failed, event.error = True, error[:_MAX_ERROR_CHARACTERS] or None
        return event

    def _query(
        self, record: AuditRecord, sql: str, state: str, word: str | None, matters: bool, time: int
    ) -> Event | None:
        """Make the event of a query, if it is one. `word` is the first of its text."""
        fields, opens_query = record.fields, word in _QUERY_WORDS
        is_prepare = opens_query and (state == "NOOP" or (state == "OK" and word == "prepare"))
        is_batch = ";" in sql and ";" in sql.rstrip("; \t\r\n") and _QUERY_IN_BATCH.search(outline(sql) or "")
        if is_batch or (matters and "@" in sql and _QUERY_IN_SET.search(outline(sql) or "")):
            is_query = state in ("EOF", "OK")
        else:
            is_query = state == "EOF" and ((opens_query and not matters) or sql == "?")
        if not (is_query or is_prepare) or _is_extra_copy(fields):
            return None
        event, authorized = event_of(record, sql, time), _account_name(fields.authorizeduser)
        if self._excludes(event.user or "") or self._excludes(authorized):
            return None
        event.is_query, event.is_prepare, event.authorized_user = True, is_prepare, authorized
        event.cut = record.cut or _is_flattened(record, sql)
        if fields.hitmvs:
            event.hit_mvs = _view_names(fields.hitmvs)
        event.prepared_id = fields.preparedstmtid or None
        return event

    def _objection(self, record: AuditRecord, sql: str, state: str, matters: bool) -> Skip | Problem | None:
        """Say why the statement must not be applied, if it must not.

        Irrelevance is judged first, so that a record counts the same whether or not `is_plain_query` saw it.
        """
        if state == "NOOP" or (not matters and state != "OK"):
            return _IRRELEVANT
        is_flattened = _is_flattened(record, sql)
        # A query ends in EOF. With OK, what was lost is its INTO OUTFILE or the rest of a batch.
        if not matters and not ((record.cut or is_flattened) and not _INSERT.match(sql)):
            return _IRRELEVANT
        if state == "ERR":
            return _FAILED
        if self._excludes(_name(record.fields.user or "")):
            return Skip.EXCLUDED
        if record.is_partial:
            return CUT_RECORD
        if state not in ("OK", "EOF"):
            return Problem(Code.UNDECODABLE, "the record's State is missing, or none of OK, EOF, ERR and NOOP")
        if self._is_too_large(sql):
            return self._too_large
        if is_flattened and not record.cut:
            return FLATTENED
        if not matters:
            return CUT_RECORD
        if record.cut:
            return None
        if state == "EOF" and record.fields.querysource not in ("MV", "TASK") and logged_sql.is_lone_dml(sql):
            return _IRRELEVANT  # it was only explained: SQL that StarRocks prints anew loses its EXPLAIN
        return GARBLED if logged_sql.has_garbled_name(sql) else None

    def _is_too_large(self, sql: str) -> bool:
        return len(sql) * 4 > self._max_bytes and len(sql.encode()) > self._max_bytes

    def _end_time(self, record: AuditRecord) -> int | None:
        start = milliseconds(record.fields.timestamp, self._zone)
        if start is None:
            return milliseconds(record.written_at, self._zone)
        return start + (_duration(record.fields) or 0)


def _verdict(verdict: Skip | Problem, time: int) -> Decoded:
    return Decoded(None, verdict, None, time) if isinstance(verdict, Skip) else Decoded(None, None, verdict, time)


def _sql_of(record: AuditRecord) -> str:
    """Return the SQL, and mark the record as cut if AuditLoader, which leaves no sign, has cut it."""
    sql = record.fields.stmt or ""
    if not record.format.endswith("auditloader"):
        return sql
    if "\\" in sql and not logged_sql.is_well_formed(sql):
        # AuditLoader does not escape. When its row is valid JSON all the same, decoding has eaten backslashes.
        as_sent = orjson.dumps(sql).decode()[1:-1]
        sql = as_sent if logged_sql.is_well_formed(as_sent) else sql
    if len(sql) * 4 >= _AUDITLOADER_LIMIT:
        record.cut |= len(sql) == _AUDITLOADER_LIMIT or abs(len(sql.encode()) - _AUDITLOADER_LIMIT) <= 3
    return sql


def _is_no_execution(record: AuditRecord, sql: str) -> bool:
    """Return whether it is a login, or the announcement of a statement. On the console only emptiness tells a login."""
    fields = record.fields
    for kind in (fields.eventtype, fields.type, fields.querytype, fields.module):
        if kind and kind.upper() in _NO_EXECUTION:
            return True
    return not sql and not record.is_partial and fields.queryid == ""


def _is_flattened(record: AuditRecord, sql: str) -> bool:
    is_old_log = record.fields.timestamp is None and record.format.endswith("text")
    return logged_sql.is_flattened(sql, is_old_log=is_old_log)


def _is_extra_copy(fields: Fields) -> bool:
    """Return whether it repeats a slow or big query. AuditLoader's `queryType` of `slow_query` marks the only copy."""
    return fields.module == "slow_query" or fields.bigquerylogcpusecondthreshold is not None


def _source(fields: Fields) -> str:
    """Return the QuerySource. Without one, an empty client shows a task's run, unless the catalog is empty too."""
    if fields.querysource:
        return fields.querysource.upper()
    client = fields.clientip if fields.client is None else fields.client
    return "TASK" if client == "" and fields.catalog and not fields.authorizeduser else ""


def _name(name: str) -> str:
    return name.removeprefix(_OLD_CLUSTER_PREFIX)


@lru_cache(maxsize=1000)
def _account_name(account: str | None) -> str | None:
    """Return `ann` of `'ann'@'%'`."""
    name = account.rpartition("@")[0] if account and account.startswith("'") and "'@" in account else account
    return _name(name.strip("'")) or None if name and name != "null" else None


def _view_names(names: str) -> tuple[str, ...]:
    return () if names == "null" else tuple(filter(None, map(str.strip, names.split(","))))


def _duration(fields: Fields) -> int | None:
    return _figure(fields.querytime or fields.time, _MAX_DURATION)


def _figure(text: str | None, limit: int = _MAX_FIGURE) -> int | None:
    """Read a measure. AuditLoader writes -1 for one that is not set. One beyond any real figure is unknown too."""
    if not text:
        return None
    try:
        figure = int(text) if text.isdecimal() else round(float(text))
    except (ValueError, OverflowError):
        return None
    return figure if 0 <= figure < limit else None


def event_of(record: AuditRecord, sql: str, time: int) -> Event:
    """Build a record's event. Every event of a log is made here."""
    fields = record.fields
    query_id, frontend = fields.queryid or fields.id, fields.feip or ""
    if not query_id or query_id.lower() in _NO_QUERY_ID:
        query_id = None
    connection = fields.sessionid or f"{frontend}/{fields.client or fields.clientip or ''}"
    cpu = _figure(fields.cpucostns)
    return Event(
        sql=logged_sql.with_compounds_as_calls(sql) if "$" in sql else sql,
        time=time,
        key=query_id or digest(frontend, connection, str(time), sql),
        catalog=fields.catalog or BUILT_IN_CATALOG,
        database=_name(fields.db or ""),
        connection=connection,
        user=_name(fields.user or "") or None,
        query_id=query_id,
        source=_source(fields),
        cut=record.cut,
        scanned_nothing=_figure(fields.scanrows) == 0,
        cost=Cost(cpu and cpu // 1000, _duration(fields), _figure(fields.scanbytes)),
        gave_rows=sql in ("?", "") and (fields.state or "").upper() == "EOF",
    )
