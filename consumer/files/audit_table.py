"""An export of AuditLoader's table: its rows in the order in which they ran, and the losses that it shows."""

import pickle
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import date, datetime, timedelta, tzinfo

from consumer.audit.logged_sql import is_flattened
from consumer.audit.records import AuditRecord, Found
from consumer.audit.times import milliseconds, number
from consumer.errors import UserError
from consumer.text import counted

_USUAL_LIMITS = (1024, 2048, 4096, 8192, 16_384, 32_768, 65_536, 65_533, 1_000_000)
_WIDEST_CHARACTER = 3
_ROWS_TO_JUDGE = 50


class AuditTable:
    """A table has no order, and an export need not fit in memory, so SQLite sorts it in a temporary file."""

    def __init__(self, name: str, zone: tzinfo) -> None:
        self._name = name
        self._zone = zone
        self._rows = self._longest = self._cut = 0
        self._days: set[date] = set()
        self._has_quote = self._has_line_break = self._has_write = False

    def in_order(self, rows: Iterable[tuple[int, Found]]) -> Iterator[tuple[int, Found]]:
        """Yield each row once, with its line. Raises UserError for a time that cannot be read.

        The table keeps a statement's start, cut to the second. By the second of its end, then by its start and its
        frontend's counter, no statement comes before one that had ended when it began.
        """
        with closing(sqlite3.connect("")) as store:
            store.execute("CREATE TABLE rows (ended, started, frontend, counter, id, line, record)")
            for line, found in rows:
                if isinstance(found, AuditRecord):
                    row = (*self._rank(found, line), line, pickle.dumps(found))
                    store.execute("INSERT INTO rows VALUES (?, ?, ?, ?, ?, ?, ?)", row)
                else:
                    yield line, found
            query = "SELECT min(rowid), line, record FROM rows GROUP BY ended, started, counter, frontend, id"
            for _, line, pickled in store.execute(f"{query} ORDER BY ended, started, counter, 1"):
                record = pickle.loads(pickled)
                self._mark_damage(record)
                yield line, record

    def notes(self) -> Iterator[str]:
        """Yield a sentence for each loss that the rows point to. Ask when all are read."""
        name = self._name
        if not self._rows:
            yield f"{name} holds no row of the audit table."
            return
        yield (
            f"{name} is an export of AuditLoader's table, whose times were read as {self._zone} (--time-zone). "
            "AuditLoader drops a batch that fails to load and leaves no sign of it, so a job may be missing."
        )
        if self._cut:
            yield f"{name}: {counted(self._cut, 'statement')} lost the end. Raise max_stmt_length in AuditLoader 5.0.1."
        if self._rows >= _ROWS_TO_JUDGE and not self._has_quote:
            yield (
                f'{name}: no statement holds a ". AuditLoader 4.2.1 loses each batch with one, '
                "and so all that dbt sends. Use 5.0.1, or read fe.audit.log."
            )
        if self._rows >= _ROWS_TO_JUDGE and not self._has_write:
            yield f"{name} holds only queries. Check the export's WHERE, and `filter` in AuditLoader's plugin.conf."
        if self._rows >= 200 and len(str(self._rows).rstrip("0")) == 1:
            yield f"{name} has exactly {self._rows:,} rows. A client's row limit or sql_select_limit may have cut it."
        first = min(self._days)
        if missing := {first + timedelta(days) for days in range((max(self._days) - first).days)} - self._days:
            yield f"{name} has no row for {counted(len(missing), 'day')}, the first of them {min(missing)}."

    def _rank(self, record: AuditRecord, line: int) -> tuple[int, int, str, float, str]:
        fields = record.fields
        start = milliseconds(fields.timestamp, self._zone)
        if start is None and not record.is_partial:
            raise UserError(
                f"{self._name}:{line}: cannot read the timestamp {str(fields.timestamp)[:40]!r}: "
                "export it as 2026-01-31 23:59:59, and do not save the file from a spreadsheet"
            )
        sql = fields.stmt or ""
        if start is not None:
            self._rows += 1
            self._days.add(datetime.fromtimestamp(start / 1000, self._zone).date())
        self._longest = max(self._longest, len(sql.encode(errors="replace")))
        self._has_quote |= '"' in sql
        # That column came after line breaks were kept.
        self._has_line_break |= "\n" in sql or fields.pendingtimems is not None
        self._has_write |= fields.state == "OK"
        duration = number(fields.querytime) or 0
        end = (start or 0) + (int(duration) if 0 < duration < 1e12 else 0)
        counter = number(fields.stmtid)
        key = f"{fields.queryid} {hash(sql)} {line if counter is None else ''}"
        return end // 1000, start or 0, ascii(fields.feip), counter or 0, ascii(key)

    def _mark_damage(self, record: AuditRecord) -> None:
        """AuditLoader cuts at a limit that the table does not record, and up to 3.0.1 it made line breaks spaces."""
        sql = record.fields.stmt or ""
        size = len(sql.encode(errors="replace"))
        is_cut = any(limit - _WIDEST_CHARACTER <= size <= self._longest <= limit for limit in _USUAL_LIMITS)
        if is_cut or (not self._has_line_break and is_flattened(sql, is_old_log=True)):
            record.cut = True
            self._cut += 1
