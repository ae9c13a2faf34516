"""Reads a table's layout, and the clauses of ALTER TABLE that edit it, from tokens that the grammar skips loosely."""

import re
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Literal, cast

from lineage_core.model.layout import (
    UNSEEN,
    ColumnOptions,
    IndexEdit,
    KeyModel,
    LayoutEdit,
    Partition,
    PartitionEdit,
    Partitioning,
    PropertyEdit,
    StorageEdit,
    TableLayout,
    changes_partitions,
    edited,
    fingerprint,
)
from lineage_core.syntax.errors import Malformed
from lineage_core.syntax.generated.SqlParser import SqlParser as Sql
from lineage_core.syntax.source import Source
from lineage_core.syntax.statement_nodes import DefaultValue, StorageClauses
from lineage_core.syntax.token_reader import TokenReader

_AGGREGATIONS = ("sum", "min", "max", "replace", "replace_if_not_null", "hll_union", "bitmap_union", "percentile_union")

_MODELS: tuple[KeyModel, ...] = ("duplicate", "aggregate", "unique", "primary")
_OF_TIME = ("date_trunc", "time_slice")
_TIME = re.compile(r"\d{4}-\d\d-\d\d(?: \d\d:\d\d:\d\d)?")
_INTEGER = re.compile(r"-?\d{1,18}")
_INDEX_OPTIONS = (
    "using bitmap",
    "using gin",
    "using ngrambf",
    "using vector",
    "comment _",
    "duplicate key",
    "from _",
    "properties",
)
_PARTITION_OPTIONS = ("distributed by hash", "distributed by random", "buckets _", "properties")
_ENGINES = ("mysql", "jdbc", "elasticsearch", "hive", "iceberg", "hudi", "paimon", "file", "broker")
_UNITS = ("second", "minute", "hour", "day", "week", "month", "year")
_UPKEEP = ("compact", "base", "cumulative", "auto_increment")
_Clauses = Mapping[str, range]


class LayoutBuilder:
    """Each method takes clauses by their first words, as `clauses.checked` gives them."""

    def __init__(self, source: Source) -> None:
        self._source = source

    def table(self, found: _Clauses) -> TableLayout:
        """Read the clauses of CREATE TABLE or CREATE MATERIALIZED VIEW."""
        engine = self._reader(found["engine"][-1:]).name() if "engine" in found else "olap"
        if engine != "olap":
            if engine not in _ENGINES:
                raise Malformed(found["engine"][-1])
            return TableLayout("external", partitions=None)
        layout = TableLayout(next((model for model in _MODELS if model in found), "duplicate"))
        if "partition" in found:
            layout = self._partitioned(layout, self._reader(found["partition"], 2))
        if "distributed" in found:
            layout = layout._replace(distribution=self._distribution(found["distributed"]))
        if "order" in found:
            layout = layout._replace(sort=self._reader(found["order"], 2).names())
        if "refresh" in found:
            _check_schedule(self._reader(found["refresh"]))
        properties = self._properties(self._reader(found["properties"], 1)) if "properties" in found else {}
        if changes_partitions(properties):
            layout = layout._replace(partitions=None)
        is_fast = properties.get("fast_schema_evolution")
        return layout._replace(fast_schema_evolution=is_fast is None or (is_fast.value() or "").lower() != "false")

    def storage(self, found: _Clauses, indexes: list[IndexEdit]) -> StorageClauses:
        """Read what `table` leaves out."""
        properties = self._property_edit(self._reader(found.get("properties", range(0)), 1))
        rollups = [_index(item, "rollup") for item in self._reader(found.get("rollup", range(0)), 1).items()]
        partitioning = self._reader(found.get("partition", range(0)), 2)
        keys = partitioning.items() if partitioning.takes("range") else []
        return StorageClauses(
            properties.names,
            [*indexes, *rollups, properties.bloom_filter],
            is_random="distributed" in found and not self._distribution(found["distributed"]),
            ranged=[key.name() for key in keys if not key.word(1)],
        )

    def column(self, found: _Clauses) -> tuple[ColumnOptions, DefaultValue | None]:
        default = self._default(self._reader(found["default"], 1)) if "default" in found else None
        mark = default and (UNSEEN if default.text is None else fingerprint(default.text))
        aggregation = next((name for name in _AGGREGATIONS if name in found), None)
        return ColumnOptions("not" in found, mark, aggregation), default

    def indexes(self, tokens: range) -> list[IndexEdit]:
        """Read the indexes among the elements of CREATE TABLE."""
        return [_index(item) for item in self._reader(tokens).items() if item.takes("index")]

    def edits(self, tokens: range, found: _Clauses) -> Iterator[LayoutEdit]:
        """Read one clause of ALTER TABLE. One that leaves the layout alone gives nothing."""
        reader = self._reader(tokens)
        if "distributed" in found:
            yield StorageEdit("distribution", TableLayout(distribution=self._distribution(found["distributed"])))
        if model := next((model for model in _MODELS if model in found), None):
            yield StorageEdit("model", TableLayout(model))
        if reader.takes("partition", "by"):
            yield StorageEdit("partitioning", self._partitioned(TableLayout(), self._reader(found["partition"], 2)))
        elif reader.takes("set"):
            yield self._property_edit(reader)
        elif reader.takes("drop", "all", "temporary"):
            yield PartitionEdit("drop", None, temporary=True, guarded=True)
        elif reader.word() in ("add", "drop", "rename", "replace", "truncate", "modify"):
            yield from self._named_edits(reader.take().lower(), reader)

    def is_upkeep(self, tokens: range) -> bool:
        """Whether a clause of ALTER changes nothing that a job or query can notice."""
        reader = self._reader(tokens)
        if reader.word() == "refresh":
            is_manual = "manual" in (reader.word(1), reader.word(2))
            _check_schedule(reader)
            return not is_manual
        return reader.word() in _UPKEEP

    def listed(self, tokens: range, first: IndexEdit) -> IndexEdit:
        """Read a further rollup in the list that `first` opens."""
        reader = self._reader(tokens)
        return _index(reader, first.kind) if first.verb == "add" else IndexEdit(first.verb, reader.name())

    def _named_edits(self, verb: str, reader: TokenReader) -> Iterator[LayoutEdit]:
        temporary = reader.takes("temporary")
        if reader.takes("partition", "column"):
            return
        if reader.takes("partition") or reader.takes("partitions"):
            yield _partition_edit(verb, reader, temporary)
            reader.expect_end(*_PARTITION_OPTIONS, "force", "set")
        elif (is_rollup := reader.takes("rollup")) or reader.takes("index"):
            if verb == "add":
                yield _index(reader, "rollup") if is_rollup else _index(reader)
            elif verb == "rename":
                yield IndexEdit("rename", reader.name(), to=reader.name())
            else:
                yield IndexEdit("drop", reader.name())
            reader.expect_end("properties")

    def _partitioned(self, layout: TableLayout, reader: TokenReader) -> TableLayout:
        kind = reader.word()
        if kind in ("range", "list") and reader.takes(kind):
            keys = reader.items() if reader.word() == "(" else [reader.term()]
            columns = tuple(name for key in keys for name in _column_names(key))
            layout = layout._replace(partitioning=cast(Partitioning, kind), partition_columns=columns)
            given = [_partition(item) if item.takes("partition") else None for item in reader.items()]
            partitions = None if None in given or (kind == "list" and not given) else tuple(filter(None, given))
            return edited(layout, PartitionEdit("add", partitions))
        keys = reader.items() if reader.word() == "(" else [reader.term()]
        while reader.takes(","):
            keys.append(reader.term())
        partitioning: Partitioning = "time" if len(keys) == 1 and keys[0].word() in _OF_TIME else "expression"
        columns = tuple(dict.fromkeys(name for key in keys for name in _column_names(key)))
        return layout._replace(partitioning=partitioning, partition_columns=columns, partitions=None)

    def _distribution(self, tokens: range) -> tuple[str, ...]:
        return () if self._reader(tokens, 2).word() == "random" else self._reader(tokens, 3).names()

    def _property_edit(self, reader: TokenReader) -> PropertyEdit:
        properties = self._properties(reader)
        filtered = properties["bloom_filter_columns"].value() if "bloom_filter_columns" in properties else None
        columns = (name.strip(" `") for name in (filtered or "").lower().split(","))
        return PropertyEdit(tuple(properties), tuple(filter(None, columns)))

    def _properties(self, reader: TokenReader) -> dict[str, TokenReader]:
        """Return a reader for each value, so that only those that matter are read."""
        properties = {}
        for item in reader.items():
            name = item.value()
            item.expect("=")
            if not item.is_at_value() or item.word(1):
                raise Malformed(item.index)
            properties[(name or UNSEEN).lower()] = item
        return properties

    def _default(self, reader: TokenReader) -> DefaultValue | None:
        if reader.word() in ("null", "charset", "char", "character", "collate"):
            return None
        if reader.word() == "(":
            reader = next(iter(reader.items()), reader)
        if reader.word() in ("date", "datetime"):
            reader.take()
        if reader.is_at_value():
            is_bare = reader.kind() != Sql.STRING
            return DefaultValue(reader.value(), is_bare=is_bare)
        word = reader.word()
        is_bare = word in ("true", "false")
        return DefaultValue("current_timestamp" if word == "now" else word, is_computed=not is_bare, is_bare=is_bare)

    def _reader(self, tokens: range, skipped: int = 0) -> TokenReader:
        return TokenReader(self._source, tokens[skipped:])


def _check_schedule(reader: TokenReader) -> None:
    while word := reader.take():
        for item in reader.items():
            if word == "every":
                item.expect("interval")
            if not item.is_at_value():
                raise Malformed(item.index)
            item.take()
            item.expect_end(*_UNITS * (word == "every"))


def _index(reader: TokenReader, kind: str = "bitmap") -> IndexEdit:
    name, columns = reader.name(), reader.names()
    edit = IndexEdit("add", name, columns, kind=reader.word(1) if reader.word() == "using" else kind)
    reader.expect_end(*_INDEX_OPTIONS)
    return edit


def _partition_edit(verb: str, reader: TokenReader, temporary: bool) -> PartitionEdit:
    guarded = reader.takes("if", "exists") or reader.takes("if", "not", "exists")
    if reader.word() in ("start", "where") or (reader.word() == "(" and reader.word(1) == "*"):
        reader.skip_rest()
        return PartitionEdit(_verb(verb), None, temporary=temporary, guarded=True)
    if verb == "add":
        return PartitionEdit("add", (_partition(reader),), temporary=temporary, guarded=guarded)
    names = _partition_names(reader)
    to: tuple[str, ...] = ()
    if verb == "rename":
        to = (reader.name(),)
    elif verb == "replace":
        reader.expect("with", "temporary")
        reader.take()
        to = _partition_names(reader)
    return PartitionEdit(_verb(verb), tuple(map(Partition, names)), to, temporary, guarded)


def _verb(word: str) -> Literal["add", "drop", "rename", "replace", "truncate", "mention"]:
    return "mention" if word == "modify" else cast(Literal["add", "drop", "rename", "replace", "truncate"], word)


def _partition_names(reader: TokenReader) -> tuple[str, ...]:
    return reader.names() if reader.word() == "(" else (reader.name(),)


def _partition(reader: TokenReader) -> Partition:
    reader.takes("if", "not", "exists")
    name = reader.name()
    reader.expect("values")
    if reader.takes("in"):
        values = ([one.value() for one in item.items() or [item]] for item in reader.items())
        rows = [cast("list[str]", row) for row in values if None not in row]
        forms = sorted({"".join(map(_form, row)) for row in rows})
        return Partition(name, values=tuple(fingerprint(repr(row)) for row in rows), forms=tuple(forms))
    if reader.takes("less", "than"):
        limits = [[], [reader.term()] if reader.word() == "maxvalue" else reader.items()]
        if not limits[1]:
            raise Malformed(reader.index)
    elif reader.word() == "[":
        limits = [item.items() for item in reader.items()]
    else:
        raise Malformed(reader.index, "a partition needs LESS THAN, IN or a range")
    texts = [[None if one.word() == "maxvalue" else one.value() or "" for one in limit] or [None] for limit in limits]
    if len(texts) != 2 or any(len(limit) > 1 for limit in texts):
        return Partition(name)
    (low,), (high,) = texts
    if not all(text is None or _TIME.fullmatch(text) or _INTEGER.fullmatch(text) for text in (low, high)):
        return Partition(name)
    return Partition(name, (_bound(low), _bound(high)))


def _form(text: str) -> str:
    if _INTEGER.fullmatch(text):
        return "i"
    try:
        datetime.fromisoformat(text)
    except ValueError:
        return "t"
    return "d"


def _bound(text: str | None) -> int | None:
    if text is None:
        return None
    return int(re.sub(r"\D", "", text).ljust(14, "0") if _TIME.fullmatch(text) else text)


def _column_names(key: TokenReader) -> Iterator[str]:
    """Yield the names in a partition expression that are not functions, units or types."""
    while key.word():
        if key.takes("interval"):
            key.take()
            key.take()
        elif key.takes("as"):
            key.take()
        elif key.word(1) != "(" and (key.word().isidentifier() or key.kind() == Sql.QUOTED_IDENTIFIER):
            yield key.name()
        else:
            key.take()
