"""Flags that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from consumer.text import duration

ANSWER_FORMATS = ("text", "json", "markdown")


def as_duration(context: click.Context, parameter: click.Parameter, text: str) -> int:
    """A flag's callback, which gives milliseconds."""
    try:
        return duration(text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def answer_options(command: Callable[..., Any]) -> Callable[..., Any]:
    command = click.option("--output", type=Path, metavar="PATH", help="Write to this file instead of printing.")(
        command
    )
    help_text = "[default: by the suffix of --output, else text]"
    return click.option("--format", type=click.Choice(ANSWER_FORMATS), help=help_text)(command)
