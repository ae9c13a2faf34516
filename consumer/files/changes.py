"""The files of a proposed change, for `impact`: SQL scripts, or a dbt manifest."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import ExitStack

from consumer.audit.encoding import to_text
from consumer.errors import UserError
from consumer.files.discovery import find_inputs
from consumer.files.logs import Fault
from consumer.files.manifest import is_manifest, manifest_events
from consumer.files.scripts import script_events
from consumer.files.sources import Source, as_bytes, opened
from lineage_core.model.events import Event

_START_CHARACTERS = 64 * 1024


def read_changes(names: Sequence[str], database: str, variables: Mapping[str, str]) -> list[Event]:
    """In the order given. Raises UserError for anything else, since a part left out would make the answer wrong."""
    events: list[Event] = []
    copies = Counter[str]()
    with ExitStack() as stack:
        for name in names:
            inputs = find_inputs([name], stack)
            if not (inputs.scripts or inputs.logs):
                raise UserError(f"there is no SQL script (*.sql, *.ddl, *.hql) in {name}")
            for source in [*inputs.scripts, *inputs.logs]:
                if (manifest := _manifest(source)) is not None:
                    events += manifest_events(manifest, source.name)
                elif source in inputs.logs:
                    raise UserError(f"{source.name} is an audit log, not a change; did you mean --against?")
                else:
                    events += map(_event, script_events([source], database, variables, copies=copies))
    return events


def _manifest(source: Source) -> str | None:
    with opened(source) as (text, _):
        start = text.read(_START_CHARACTERS)
        return to_text(as_bytes(start + text.read())) if is_manifest(start) else None


def _event(item: Event | Fault) -> Event:
    if isinstance(item, Fault):
        raise UserError(f"cannot read {item.place}: {item.problem.message}")
    return item
