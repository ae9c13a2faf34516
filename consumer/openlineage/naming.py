"""Names by OpenLineage's conventions, so that our datasets meet those of other producers."""

from lineage_core.report.rows import Record

_SCHEMES = {"s3a": "s3", "s3n": "s3"}
_FILE_SYSTEMS = ("hdfs", "viewfs", "file")


def dataset_name(table: Record, cluster: str) -> tuple[str, str]:
    """The namespace and the name. A table is `catalog.database.name` in the cluster's namespace."""
    if table["kind"] != "location":
        return cluster, table["id"]
    scheme, separator, rest = table["id"].partition("://")
    if not separator:
        return "file", table["id"]
    if scheme == "kafka":  # the convention wants a broker here, which the graph does not keep
        return "kafka", rest
    authority, _, path = rest.partition("/")
    scheme = _SCHEMES.get(scheme, scheme)
    namespace = f"{scheme}://{authority}" if authority else scheme
    return namespace, (f"/{path}" if scheme in _FILE_SYSTEMS or not path else path)


def job_name(job: Record, target: Record | None) -> str:
    """Readable, and unique by its end. DataHub groups jobs by the part before the first dot."""
    place = [target["database"], target["name"]] if target and target["kind"] != "location" else []
    return ".".join([*place, job["name"] or job["kind"], job["id"][:12]])
