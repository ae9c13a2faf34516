"""Takes off prefixes and envelopes, in any nesting, down to the fields of each record."""

import re
from collections.abc import Container, Iterator
from typing import NamedTuple

from consumer.audit.framing import BARE_BODY, JSON_START, PREFIX, PREFIX_OF_JSON, frames
from consumer.audit.json_text import Remains, read_json
from consumer.audit.records import AuditRecord, Fields, Found, Other, as_texts, encodable, field_name, undecodable
from consumer.audit.text_body import read_text_body
from lineage_core.model.problems import Code, Problem

_MAX_DEPTH = 8
_CONTENT_KEYS = ("message", "log", "original", "body", "msg", "content", "line", "payload")
_TIME_KEYS = ("@timestamp", "timestamp", "time", "date")
_ENVELOPE_BY_KEY = {
    "thread.name": "json-log",
    "@metadata": "filebeat",
    "@version": "logstash",
    "sourcetype": "vector",
    "message": "envelope",
    "log": "fluent-bit",
}
_OTHER_LOGGING = re.compile(
    r"\s++at [\w$./<>]++\(|\s*+\.\.\. \d++ more|Caused by: |(?:[a-z]\w*+\.)++[\w$]*(?:Exception|Error)\b"
    r"|(?:WARNING|SLF4J|OpenJDK|Picked up)\b|\[\w{3} \w{3} [ \d]\d \d\d:\d\d:\d\d|\[\d{4}-\d\d-\d\dT"
    r"|\d{4}-\d\d-\d\d[ T][\d:.,+Z-]++ ++\[?(?:TRACE|DEBUG|INFO|WARN|ERROR|FATAL)\b"
    r"|[IWEF]\d{4,8}+ \d\d:\d\d:\d\d\.\d"  # a backend's glog
)
_FRAGMENT = "these lines are the end of a record whose start is missing: join multi-line records in the shipper"
_DELIMITED = "delimited AuditLoader rows are read only from a file with their header: export them with it, or as JSON"
_BINARY = "this is binary data, such as msgpack or Avro: have the shipper send JSON or plain text"
_DORIS = "this is an Apache Doris audit record, not a StarRocks one"


class _Outer(NamedTuple):
    """What the layers already taken off have said."""

    format: str = ""
    time: object = None
    depth: int = 0
    is_console: bool = False

    def inside(self, layer: str, time: object = None, *, is_console: bool = False) -> "_Outer":
        return _Outer(f"{self.format}{layer}/", time or self.time, self.depth + 1, self.is_console or is_console)


def unwrap_message(text: str) -> Iterator[Found]:
    """Yield what a message holds, which may be any number of records."""
    return _message(text, _Outer())


def unwrap_frame(text: str) -> Iterator[Found]:
    """Yield what one of the frames that `frames` has told apart holds."""
    return _frame(text, _Outer())


def layer_of(names: Container[str]) -> str:
    """Name the program whose envelope has members of these names."""
    return next((layer for name, layer in _ENVELOPE_BY_KEY.items() if name in names), "envelope")


def _message(text: str, outer: _Outer) -> Iterator[Found]:
    text = text.removeprefix("\ufeff").rstrip("\r\n")
    if "\n" not in text:
        yield from _frame(text, outer)
        return
    for frame in frames(text.replace("\r\n", "\n").split("\n")):
        yield from _frame(frame.text, outer)


def _frame(text: str, outer: _Outer) -> Iterator[Found]:
    text = text.lstrip()
    module = None
    if prefix := PREFIX.match(text):
        module = prefix["module"]
        outer = outer.inside("file" if module else "console", prefix["time"], is_console=not module)
        text = text[prefix.end() :]
    if BARE_BODY.match(text) or (module and text.startswith("|")):
        found = _text_record(text, outer)
    elif JSON_START.match(text) or (module and text.startswith("{")):
        found = (item for value in read_json(text) for item in _value(value, outer))
    elif not prefix and (foreign := PREFIX_OF_JSON.match(text)):
        found = _frame(text[foreign.end() :], outer.inside("logstash"))
    else:
        found = iter([_other(text, outer)])
    for item in found:
        if module and isinstance(item, AuditRecord) and item.fields.module is None:
            item.fields.module = module
        yield item


def _text_record(text: str, outer: _Outer) -> Iterator[Found]:
    fields, is_cut, rest = read_text_body(encodable(text))
    if fields.is_doris:
        yield undecodable(_DORIS)
        return
    yield AuditRecord(fields, f"{outer.format}text", outer.time, is_cut, is_partial=fields.stmt is None)
    if rest.strip():
        yield _other(rest.lstrip("\n"), outer)


def _value(value: object, outer: _Outer) -> Iterator[Found]:
    if outer.depth > _MAX_DEPTH:
        yield undecodable("the JSON is nested too deeply to be an audit record")
    elif isinstance(value, list):
        for item in value:
            yield from _value(item, outer._replace(depth=outer.depth + 1))
    elif isinstance(value, dict):
        yield from _object({field_name(key): item for key, item in value.items()}, isinstance(value, Remains), outer)
    else:
        yield _stranger("this JSON value is no audit record", outer)


def _object(members: dict[str, object], is_partial: bool, outer: _Outer) -> Iterator[Found]:
    content = next((members[key] for key in _CONTENT_KEYS if isinstance(members.get(key), str)), None)
    if "stmt" in members or (content is None and is_partial and members.keys() & {"queryid", "state", "feip"}):
        name = "auditloader" if "querytype" in members else "json"
        yield AuditRecord(Fields.of(as_texts(members)), outer.format + name, outer.time, is_partial, is_partial)
        return
    layer = layer_of(members)
    time = next((members[key] for key in _TIME_KEYS if key in members), None)
    inner = outer.inside(layer, time, is_console=layer == "json-log" or members.get("stream") in ("stdout", "stderr"))
    if isinstance(content, str):
        yield from _message(content, inner)
        return
    # Logstash's `event.original`, a body that a shipper has parsed, or an export's `{"rows": [...]}`.
    for member in members.values():
        if isinstance(member, dict | list):
            found = list(_value(member, inner))
            if any(isinstance(item, AuditRecord) for item in found):
                yield from found
                return
    if is_partial and members and not outer.is_console:
        yield Other(Problem(Code.TRUNCATED, "the JSON is cut off or broken before the audit record in it"))
    else:
        yield _stranger("this JSON has no `stmt`, and no `message` or `log` that holds an audit record", outer)


def _other(text: str, outer: _Outer) -> Other:
    if not text.strip() or _OTHER_LOGGING.match(text) or re.match(r"at [\w$./<>]++\(|\.\.\. \d", text):
        return Other()
    start = text[:2000]
    if "|digest=" in text.lower():
        return _stranger(_FRAGMENT, outer)
    if start.count("\t") >= 10 or start.count("\x01") >= 10:
        return _stranger(_DELIMITED, outer)
    if "\0" in start or "\ufffd" in start[:20]:
        return _stranger(_BINARY, outer)
    return _stranger("this is no audit record: it has neither StarRocks' log prefix nor JSON", outer)


def _stranger(message: str, outer: _Outer) -> Other:
    return Other() if outer.is_console else undecodable(message)
