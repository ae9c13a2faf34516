"""Formulas for stored ids and look-up keys. Their results are stored format, so none of them may change."""

from collections.abc import Iterable

from lineage_core.model.names import digest


def job_signature(shape: str, reads: Iterable[str], replaces: bool, handle: str | None) -> str:
    """A job's identity apart from its target."""
    return digest(shape, *reads, str(replaces), handle or "")


def earlier_signature(signature: str, edges: Iterable[tuple[str, str | None, str | None]]) -> str:
    """Return the signature of the job that keeps a statement's old lineage once its SQL means something else."""
    texts = (
        f"EdgeKey(source={source!r}, source_column={source_column!r}, target_column={target_column!r})"
        for source, source_column, target_column in edges
    )
    return digest(signature, *sorted(texts))


def job_id(signature: str, target_key: str) -> str:
    return digest(signature, target_key)


def temporary_key(table_id: str, connection: str) -> str:
    return f"temporary:{digest(connection, table_id)}"


def task_handle(name: str) -> str:
    return f"task:{name}"


def stop_key(handle: str) -> str:
    return f"stopped:{handle}"


def database_key(catalog: str, database: str) -> str:
    return digest(catalog, database)
