"""A table's layout as JSON. This is part of the stored format, and a key is left out while it has its default."""

from typing import Any

from lineage_core.model.layout import ColumnOptions, Partition, TableLayout

_NAMES = ("sort", "distribution", "partition_columns", "indexes", "rollup_columns")
_PARTITIONS = ("partitions", "temporary_partitions")
_KEYS = ("model", "partitioning", "fast_schema_evolution", "columns", *_NAMES, *_PARTITIONS)
_DEFAULT = TableLayout()


def encode_layout(layout: TableLayout) -> dict[str, Any]:
    data = {key: value for key in _KEYS if (value := getattr(layout, key)) != getattr(_DEFAULT, key)}
    if layout.columns:
        data["columns"] = {
            name: [one.not_null, one.default, one.aggregation, one.first_name] for name, one in layout.columns.items()
        }
    for key in _PARTITIONS:
        if data.get(key):
            data[key] = [[one.name, one.bounds, one.values, one.forms] for one in data[key]]
    return data


def decode_layout(data: dict[str, Any] | None) -> TableLayout | None:
    if data is None:
        return None
    fields: dict[str, Any] = data | {key: tuple(data[key]) for key in _NAMES if data.get(key)}
    if "columns" in data:
        fields["columns"] = {name: ColumnOptions(*options) for name, options in data["columns"].items()}
    for key in _PARTITIONS:
        if data.get(key):
            fields[key] = tuple(
                Partition(name, ends and tuple(ends), tuple(values), tuple(forms))
                for name, ends, values, forms in data[key]
            )
    return TableLayout(**fields)
