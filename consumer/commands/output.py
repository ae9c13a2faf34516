"""A command's result, to standard output or to `--output`."""

import io
import os
import sys
from pathlib import Path
from typing import Any

import click

from consumer.errors import UserError
from consumer.text import printable

_FORMAT_OF_SUFFIX = {".json": "json", ".mmd": "mermaid", ".html": "html", ".md": "markdown"}


def format_for(output: Path | None, default: str, *, markdown: bool = False) -> str:
    """Say `markdown` for a command that has that format."""
    format = _FORMAT_OF_SUFFIX.get(output.suffix.lower() if output else "", default)
    return default if format == "markdown" and not markdown else format


def deliver(text: str, format: str, output: Path | None) -> None:
    if output is None or str(output) == "-":
        is_document = format in _FORMAT_OF_SUFFIX.values()
        click.echo(text.encode() if is_document else text, nl=False)  # documents are UTF-8 in any locale
        return
    try:
        output.write_text(text, encoding="utf-8")
    except OSError as error:
        raise UserError(f"cannot write {output}: {error.strerror}") from None
    click.echo(f"Wrote {output}", err=True)


def print_note(text: str) -> None:
    click.echo(printable(text), err=True)


def guard_standard_output() -> None:
    """From now on, a write to standard output is made whole or raises UserError."""
    raw = _StandardOutput(is_open=sys.stdout is not None)
    # A Chinese name must not crash a terminal that cannot show it.
    encoding = sys.stdout.encoding if sys.stdout else "utf-8"
    sys.stdout = io.TextIOWrapper(raw, encoding, errors="backslashreplace", write_through=True)


class _StandardOutput(io.FileIO):
    """Unbuffered, so that nothing is left to fail at exit. Python's own unbuffered stream ignores a short write."""

    def __init__(self, *, is_open: bool) -> None:
        super().__init__(sys.stdout.fileno() if is_open else os.devnull, "w", closefd=not is_open)
        self._is_open = is_open

    def write(self, data: Any) -> int:
        rest = memoryview(data)
        if rest and not self._is_open:
            raise UserError("cannot write to standard output: it is closed")
        try:
            while rest:
                rest = rest[os.write(self.fileno(), rest) :]
        except BrokenPipeError:
            raise  # the reader has had enough, as with `| head`, and click ends quietly
        except OSError as error:
            raise UserError(f"cannot write to standard output: {error.strerror}") from None
        return len(data)
