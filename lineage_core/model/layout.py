"""How StarRocks stores a table, beyond the types and keys in its schema, and how ALTER TABLE changes that."""

from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple, assert_never

from lineage_core.model.names import digest

KeyModel = Literal["duplicate", "aggregate", "unique", "primary", "external", "rollup"]
"""An `external` table is another engine's, and a `rollup` is a synchronous materialized view."""
Partitioning = Literal["range", "list", "time", "expression", "unknown"]
"""With `time`, which is `date_trunc` or `time_slice` of one column, and `expression`, StarRocks adds the partitions."""

UNSEEN = "?"
"""As a default or an aggregation: there is one, and what it is was not shown."""
MAX_PARTITIONS = 500
"""The names of more are not kept."""


class ColumnOptions(NamedTuple):
    not_null: bool | None = False
    """None if it is not known, as for a column that a CTAS computes."""
    default: str | None = None
    """The value's `fingerprint`."""
    aggregation: str | None = None
    first_name: str | None = None
    """Set once it is renamed. StarRocks keeps that name as the column's id."""


class Partition(NamedTuple):
    name: str
    bounds: tuple[int | None, int | None] | None = None
    """A range over one column, where None is no limit. A time is its fourteen digits."""
    values: tuple[str, ...] = ()
    """The `fingerprint` of each value in its list."""
    forms: tuple[str, ...] = ()
    """How those values are written, with a letter for each column: `d` is a date, `i` an integer, `t` other text."""


class IndexedColumn(NamedTuple):
    column: str
    kind: str
    name: str
    """The index's, or empty for a bloom filter."""


class TableLayout(NamedTuple):
    model: KeyModel = "duplicate"
    sort: tuple[str, ...] = ()
    """Empty when the keys are the sort columns."""
    distribution: tuple[str, ...] = ()
    partitioning: Partitioning | None = None
    partition_columns: tuple[str, ...] = ()
    columns: Mapping[str, ColumnOptions] = {}
    """Only those that have an option."""
    partitions: tuple[Partition, ...] | None = ()
    """None when the log does not show them all."""
    temporary_partitions: tuple[Partition, ...] = ()
    indexes: tuple[str, ...] | None = ()
    """The names of its indexes and rollups, or None when the log does not show them all."""
    fast_schema_evolution: bool = True
    rollup_columns: tuple[str, ...] = ()
    """The columns that are named by a rollup which only the catalog has shown."""
    indexed: tuple[IndexedColumn, ...] = ()
    """The columns with an index or a bloom filter. There may be more while `indexes` is None."""

    @property
    def arrangement(self) -> object:
        """The part that every source of a layout shows in the same way, and that only a deliberate change alters."""
        return self.model, self.sort, self.distribution, self.partition_columns

    def options(self, column: str) -> ColumnOptions:
        return self.columns.get(column, ColumnOptions())

    def with_columns(self, columns: Mapping[str, ColumnOptions]) -> "TableLayout":
        return self._replace(columns={name: one for name, one in columns.items() if one != ColumnOptions()})

    def copied(self) -> "TableLayout":
        """Return the layout that CREATE TABLE LIKE gives."""
        columns = {name: options._replace(first_name=None) for name, options in self.columns.items()}
        return self.with_columns(columns)._replace(temporary_partitions=())

    def without_partition_names(self) -> "TableLayout":
        """Return the part that routine upkeep leaves alone."""
        if self.partitions is None and not self.temporary_partitions:
            return self
        return self._replace(partitions=None, temporary_partitions=())


class ColumnEdit(NamedTuple):
    verb: Literal["set", "drop", "rename"]
    name: str
    options: ColumnOptions = ColumnOptions()
    to: str = ""


class PartitionEdit(NamedTuple):
    verb: Literal["add", "drop", "rename", "replace", "truncate", "mention"]
    partitions: tuple[Partition, ...] | None
    """None when the clause gives a range or a condition in place of names."""
    to: tuple[str, ...] = ()
    """The new name, or the temporary partitions that take their place."""
    temporary: bool = False
    guarded: bool = False
    """It says IF EXISTS or IF NOT EXISTS."""

    @property
    def names(self) -> list[str]:
        return [partition.name for partition in self.partitions or ()]


class IndexEdit(NamedTuple):
    """An edit of an index or a rollup."""

    verb: Literal["add", "drop", "rename", "mention"]
    name: str
    columns: tuple[str, ...] = ()
    to: str = ""
    kind: str = "bitmap"
    """For a new one: the word after USING, `rollup`, or `bloom` for a bloom filter, which has no name."""


class StorageEdit(NamedTuple):
    """ORDER BY, DISTRIBUTED BY, PARTITION BY or a key clause. `layout` holds the new value."""

    part: Literal["sort", "distribution", "partitioning", "model"]
    layout: TableLayout


class PropertyEdit(NamedTuple):
    names: tuple[str, ...]
    columns: tuple[str, ...] = ()
    """Those that get a bloom filter."""

    @property
    def bloom_filter(self) -> IndexEdit:
        return IndexEdit("add", "", self.columns, kind="bloom")


LayoutEdit = ColumnEdit | PartitionEdit | IndexEdit | StorageEdit | PropertyEdit


def fingerprint(value: str) -> str:
    """Return 16 bits of a value: enough to see that it changed, and too few to confirm a guess."""
    return digest(value)[:4]


def edited(layout: TableLayout, edit: LayoutEdit) -> TableLayout:
    match edit:
        case ColumnEdit():
            return _with_column(layout, edit)
        case PartitionEdit():
            return _with_partitions(layout, edit)
        case IndexEdit():
            return layout if edit.verb == "mention" else _with_index(layout, edit)
        case StorageEdit("sort", new):
            return layout._replace(sort=new.sort)
        case StorageEdit("distribution", new):
            return layout._replace(distribution=new.distribution)
        case StorageEdit("partitioning", new):
            return layout._replace(
                partitioning=new.partitioning, partition_columns=new.partition_columns, partitions=None
            )
        case PropertyEdit(names):
            layout = _with_index(layout, edit.bloom_filter) if "bloom_filter_columns" in names else layout
            return layout._replace(partitions=None) if changes_partitions(names) else layout
        case StorageEdit():
            return layout
        case _:
            assert_never(edit)


def changes_partitions(properties: Iterable[str]) -> bool:
    """Whether one of the properties makes StarRocks add or drop partitions by itself."""
    return any(name.startswith(("dynamic_partition.", "partition_")) for name in properties)


def placed(new: Partition, others: Iterable[Partition]) -> Partition:
    """Give a partition that says only LESS THAN its lower bound, which is the highest upper bound up to its own."""
    if new.bounds is None or new.bounds[0] is not None:
        return new
    high = new.bounds[1]
    highs = [other.bounds[1] for other in others if other.bounds]
    below = [bound for bound in highs if bound is not None and (high is None or bound <= high)]
    return new._replace(bounds=(max(below, default=None), high))


def _with_index(layout: TableLayout, edit: IndexEdit) -> TableLayout:
    names = layout.indexes
    if names is not None and edit.name:
        new = {"add": (edit.name,), "rename": (edit.to,)}.get(edit.verb, ())
        names = (*(name for name in names if name != edit.name), *new)
    added = (IndexedColumn(column, edit.kind, edit.name) for column in edit.columns if edit.kind != "rollup")
    return layout._replace(indexes=names, indexed=(*(one for one in layout.indexed if one.name != edit.name), *added))


def _with_column(layout: TableLayout, edit: ColumnEdit) -> TableLayout:
    columns, old = dict(layout.columns), layout.options(edit.name)
    if edit.verb == "set":
        return layout.with_columns(columns | {edit.name: edit.options._replace(first_name=old.first_name)})
    columns.pop(edit.name, None)
    if edit.verb == "rename":
        first = old.first_name or edit.name
        columns[edit.to] = old._replace(first_name=None if first == edit.to else first)

    def moved(names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(filter(None, (edit.to if name == edit.name else name for name in names)))

    indexed = [one._replace(column=edit.to) if one.column == edit.name else one for one in layout.indexed]
    lost = {one.name for one in indexed if not one.column}
    return layout.with_columns(columns)._replace(
        indexes=layout.indexes and tuple(name for name in layout.indexes if name not in lost),
        indexed=tuple(one for one in indexed if one.column),
        sort=moved(layout.sort),
        distribution=moved(layout.distribution),
        partition_columns=moved(layout.partition_columns),
        rollup_columns=moved(layout.rollup_columns),
    )


def _with_partitions(layout: TableLayout, edit: PartitionEdit) -> TableLayout:
    if edit.verb in ("truncate", "mention"):
        return layout
    if edit.verb == "replace":
        return _with_replacements(layout, edit)
    old = layout.temporary_partitions if edit.temporary else layout.partitions
    new = None if old is None or edit.partitions is None else _changed(old, edit)
    if new is not None and len(new) > MAX_PARTITIONS:
        new = None
    return layout._replace(temporary_partitions=new or ()) if edit.temporary else layout._replace(partitions=new)


def _changed(old: tuple[Partition, ...], edit: PartitionEdit) -> tuple[Partition, ...]:
    names = set(edit.names)
    if edit.verb == "rename":
        return tuple(one._replace(name=edit.to[0]) if one.name in names else one for one in old)
    if edit.verb == "drop":
        return tuple(one for one in old if one.name not in names)
    partitions = {one.name: one for one in old}
    for one in (edit.partitions or ())[: MAX_PARTITIONS + 1]:
        partitions.setdefault(one.name, placed(one, partitions.values()))
    return tuple(partitions.values())


def _with_replacements(layout: TableLayout, edit: PartitionEdit) -> TableLayout:
    """Put temporary partitions in the place of others. One for one, the old names stay."""
    staying = tuple(one for one in layout.temporary_partitions if one.name not in edit.to)
    partitions = layout.partitions
    if partitions is not None and (edit.partitions is None or len(edit.names) != len(edit.to)):
        known = {one.name: one for one in layout.temporary_partitions}
        arriving = (known.get(name, Partition(name)) for name in edit.to)
        kept = (one for one in partitions if one.name not in edit.names)
        partitions = None if edit.partitions is None else (*kept, *arriving)
    return layout._replace(partitions=partitions, temporary_partitions=staying)
