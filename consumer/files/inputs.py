"""The one entry point of this package."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from consumer.audit.decoder import Decoder
from consumer.errors import UserError
from consumer.files.discovery import Inputs, find_inputs
from consumer.files.logs import Advance, Fault, first_time, merged
from consumer.files.scripts import script_events
from consumer.settings.audit import AuditSettings
from lineage_core.model.events import Event


class Files:
    def __init__(self, inputs: Inputs, decoder: Decoder) -> None:
        self._decoder = decoder
        self._scripts = inputs.scripts
        self._logs = [(first_time(source, decoder) or 0, source) for source in inputs.logs]
        self.left_out = list(inputs.left_out)
        """What the folders hold besides scripts and audit logs."""
        for source in inputs.maybe_logs:
            if (time := first_time(source, decoder)) is None:
                self.left_out.append(source.name)
            else:
                self._logs.append((time, source))
        self.count = len(self._scripts) + len(self._logs)
        self.size = sum(source.size for source in self._scripts) + sum(source.size for _, source in self._logs)

    def read(self, database: str, advance: Advance = lambda count: None) -> Iterator[Event | Fault]:
        """Scripts come first, in the order given, since they count as older than every logged event."""
        yield from script_events(self._scripts, database, advance)
        yield from merged(self._logs, self._decoder, advance)

    def note(self) -> str | None:
        if not self.left_out:
            return None
        more = f" and {len(self.left_out) - 1:,} more" if len(self.left_out) > 1 else ""
        return f"Left out {self.left_out[0]}{more}: in a folder, only *.sql, *.ddl, *.hql and audit logs are read."


@contextmanager
def open_files(names: Sequence[str], settings: AuditSettings) -> Iterator[Files]:
    """Raises UserError, before anything is applied, for a name that cannot be read."""
    with ExitStack() as stack:
        files = Files(find_inputs(names, stack), Decoder(settings))
        if not files.count:
            raise UserError(f"there is no SQL script (*.sql, *.ddl, *.hql) and no audit log in {', '.join(names)}")
        yield files
