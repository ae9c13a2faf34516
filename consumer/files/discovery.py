"""From the names on a command line to the files to read."""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from consumer.errors import UserError
from consumer.files.sources import Source, kind_of
from consumer.runtime.clock import wall_time

_SCRIPT_NAME = re.compile(r".*\.(sql|ddl|hql)(\.gz)?", re.IGNORECASE | re.DOTALL)
_LOG_NAME = re.compile(r".*(audit.*|\.(log|out|txt|json|jsonl|ndjson|csv|tsv)\b.*)", re.IGNORECASE | re.DOTALL)


@dataclass(slots=True)
class Inputs:
    scripts: list[Source] = field(default_factory=list)
    manifests: list[Source] = field(default_factory=list)
    logs: list[Source] = field(default_factory=list)
    maybe_logs: list[Source] = field(default_factory=list)
    """Found in a folder, where `fe.log` or a `manifest.json` is no mistake."""
    left_out: list[str] = field(default_factory=list)


def find_inputs(names: Sequence[str], stack: ExitStack) -> Inputs:
    """Sort the named files by kind. The stack holds copies of what can be read only once, such as standard input."""
    inputs = Inputs()
    for name in names:
        try:
            if name != "-" and Path(name).is_dir():
                _add_folder(Path(name), inputs)
            else:
                _add(named_source(name, stack), inputs)
        except OSError as error:
            raise UserError(f"cannot read {error.filename or name}: {error.strerror}") from None
    return inputs


def _add(source: Source, inputs: Inputs) -> None:
    kind = kind_of(source)
    if kind == "binary":
        raise UserError(f"cannot read {source.name}: it is binary, and neither a SQL script nor an audit log")
    {"log": inputs.logs, "manifest": inputs.manifests, "script": inputs.scripts}[kind].append(source)


def _add_folder(folder: Path, inputs: Inputs) -> None:
    for path in sorted(_files_under(folder), key=_natural_order):
        if _SCRIPT_NAME.fullmatch(path.name):
            _add(_on_disk(path, str(path.relative_to(folder))), inputs)
        elif _LOG_NAME.fullmatch(path.name) and _looks_like_log(source := _on_disk(path)):
            inputs.maybe_logs.append(source)
        else:
            inputs.left_out.append(str(path))


def _looks_like_log(source: Source) -> bool:
    try:
        return kind_of(source) == "log"
    except UserError:
        if "audit" in Path(source.name).name.lower():
            raise
        return False


def _files_under(folder: Path) -> Iterator[Path]:
    def fail(error: OSError) -> None:
        raise error

    for parent, folders, names in os.walk(folder, onerror=fail):
        folders[:] = [name for name in folders if not name.startswith(".")]
        yield from (path for name in names if not name.startswith(".") and (path := Path(parent, name)).is_file())


def _natural_order(path: Path) -> list[str]:
    """Return a key by which `2_b.sql` comes before `10_a.sql`, and `1_b.sql` before `1.1_a.sql`."""

    def padded(version: re.Match[str]) -> str:
        return "~".join(number.zfill(20) for number in version[0].split("."))

    return [re.sub(r"\d+(?:\.\d+)*", padded, part.lower()) + "\0" + part for part in path.parts]


def named_source(name: str, stack: ExitStack) -> Source:
    """Return the file, pipe or standard input of this name. Raises OSError."""
    if name == "-":
        if sys.stdin is None:
            raise UserError("cannot read standard input: it is closed")
        return _copied("<stdin>", sys.stdin.buffer, stack)
    if Path(name).is_file():
        return _on_disk(Path(name))
    with open(name, "rb") as pipe:
        return _copied(name, pipe, stack)


def _on_disk(path: Path, in_folder: str = "") -> Source:
    status = path.stat()
    name = os.fsencode(path).decode(errors="replace")
    return Source(name, status.st_size, int(status.st_mtime * 1000), lambda: path.open("rb"), in_folder)


def _copied(name: str, stream: IO[bytes], stack: ExitStack) -> Source:
    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(stream, copy)

    @contextmanager
    def rewound() -> Iterator[IO[bytes]]:
        copy.seek(0)
        yield copy

    return Source(name, copy.tell(), wall_time(), rewound)
