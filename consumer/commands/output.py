"""`--output`, for the commands that render a graph."""

from pathlib import Path

import click

from consumer.errors import UserError

_FORMAT_OF_SUFFIX = {".json": "json", ".mmd": "mermaid", ".html": "html"}


def format_for(output: Path | None, default: str) -> str:
    return _FORMAT_OF_SUFFIX.get(output.suffix.lower() if output else "", default)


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
