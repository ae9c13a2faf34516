"""Writes one statement's audit record in every known format."""

import json
import uuid
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, timezone

from consumer.audit.decoder import Decoder
from consumer.settings.audit import AuditSettings

START = 1_767_600_000_000
FALLBACK = 1_700_000_000_000


@dataclass
class Entry:
    sql: str
    state: str = "OK"
    start: int = START
    duration: int = 250
    user: str = "etl"
    database: str = "shop"
    query_id: str | None = None
    head: dict = field(default_factory=dict)
    """Fields to add or change before the SQL; None removes one."""
    tail: dict = field(default_factory=dict)

    @property
    def id(self):
        return (
            str(uuid.uuid5(uuid.NAMESPACE_OID, f"{self.start}{self.sql}")) if self.query_id is None else self.query_id
        )

    @property
    def end(self):
        return self.start + self.duration

    def fields(self):
        head = {
            "Timestamp": self.start,
            "Client": "192.0.2.7:41000",
            "User": self.user,
            "AuthorizedUser": f"'{self.user}'@'%'",
            "Catalog": "default_catalog",
            "Db": self.database,
            "State": self.state,
            "ErrorCode": "",
            "Time": self.duration,
            "ScanRows": 12,
            "StmtId": 3,
            "QueryId": self.id,
            "IsQuery": False,
            "feIp": "192.0.2.1",
        }
        every = head | self.head | {"Stmt": self.sql, "Digest": "", "Warehouse": "default_warehouse"} | self.tail
        return {name: value for name, value in every.items() if value is not None}

    def written(self, hours=0):
        moment = datetime.fromtimestamp(self.end / 1000, timezone(timedelta(hours=hours)))
        return moment.isoformat(" ", "milliseconds").replace("+00:00", "Z")


def compact(value):
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def text_body(entry):
    return "".join(f"|{name}={'false' if value is False else value}" for name, value in entry.fields().items())


def json_body(entry):
    return compact(dict(sorted(entry.fields().items(), key=lambda pair: pair[0][::-1])))


def file_log(entry, body=text_body, module="query"):
    return f"{entry.written(8)} [{module}] {body(entry)}"


def old_file_log(entry):
    body = text_body(entry).replace(f"|Timestamp={entry.start}", "", 1)
    return f"{entry.written()[:-1].replace('.', ',')} [query] {body}"


def console(entry, body=text_body):
    return f"{entry.written()} INFO (AuditEventProcessor|41) [AuditLog.log():68] {body(entry)}"


def json_log(entry, body=text_body):
    return compact({"@timestamp": entry.written(), "level": "INFO", "thread.name": "Audit", "message": body(entry)})


def filebeat(record):
    log = {"offset": 7, "file": {"path": "/log/fe.audit.log"}}
    return compact({"@timestamp": "2026-02-01T00:00:00Z", "@metadata": {}, "log": log, "message": record, "host": {}})


def row(entry, query_type="query", **changes):
    return {
        "queryId": entry.id,
        "timestamp": datetime.fromtimestamp(entry.start / 1000, UTC).strftime("%Y-%m-%d %H:%M:%S"),
        "queryType": query_type,
        "clientIp": "192.0.2.7:41000",
        "user": entry.user,
        "catalog": "default_catalog",
        "db": entry.database,
        "state": entry.state,
        "queryTime": entry.duration,
        "scanRows": 12,
        "stmtId": 3,
        "isQuery": 0,
        "feIp": "192.0.2.1",
        "stmt": entry.sql,
        "digest": "",
        "candidateMVs": "null",
    } | changes


def unescaped_row(entry):
    return compact(row(entry, stmt="<SQL>", QueriedRelations=[])).replace("<SQL>", entry.sql)


def _java_object(entry):
    fields = row(entry, timestamp=entry.start, isQuery=False, type="AFTER_QUERY")
    return compact({name: value for name, value in fields.items() if name != "queryType"})


SHIPPERS = {
    "bare": lambda record: record,
    "filebeat": filebeat,
    "fluent-bit": lambda record: json.dumps({"@timestamp": 1769904000.5, "log": record}),
    "vector": lambda record: compact({"file": "a", "host": "fe", "message": record, "source_type": "file"}),
    "logstash-plain": lambda record: f"2026-02-01T00:00:00.000Z fe-0 {record}",
    "logstash-json": lambda record: compact({"@version": "1", "message": record, "event": {"original": record}}),
    "logstash-original-only": lambda record: compact({"@version": "1", "event": {"original": record}}),
    "filebeat-in-fluent-bit": lambda record: json.dumps({"log": filebeat(record)}),
}
LOGS = {
    "old-file": old_file_log,
    "file": file_log,
    "file-json": lambda entry: file_log(entry, json_body),
    "console": console,
    "console-json": lambda entry: console(entry, json_body),
    "json-log": json_log,
    "json-log-json": lambda entry: json_log(entry, json_body),
}
FORMATS = {
    **{
        f"{shipper}/{log}": lambda entry, ship=ship, write=write: ship(write(entry))
        for shipper, ship in SHIPPERS.items()
        for log, write in LOGS.items()
    },
    "auditloader": unescaped_row,
    "auditloader-array": lambda entry: f"[{unescaped_row(entry)}]",
    "plugin": lambda entry: compact(row(entry)),
    "plugin-with-id": lambda entry: compact(row(entry)).replace('"queryId"', '"id"', 1),
    "java-object": _java_object,
    "upper-case-export": lambda entry: json.dumps([{k.upper(): v for k, v in row(entry).items()}], indent=2),
    "wrapped-export": lambda entry: json.dumps({"rows": [row(entry)]}, indent=4),
}


def decode(text, track_queries=False, **settings):
    return Decoder(AuditSettings(**settings), track_queries=track_queries).decode(
        text if isinstance(text, bytes) else text.encode(), FALLBACK
    )


def verdicts(text, **settings):
    """For each record its SQL, or why it is no event."""
    return [
        found.skipped or (found.event.sql if found.event else found.problem.code) for found in decode(text, **settings)
    ]
