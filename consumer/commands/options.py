"""Flags that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from consumer.text import duration

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def as_duration(context: click.Context, parameter: click.Parameter, text: str) -> int:
    """Turn a flag's length of time into milliseconds."""
    try:
        return duration(text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def _as_variables(context: click.Context, option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    variables = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not (name.strip() and equals):
            raise click.BadParameter("it takes NAME=VALUE, such as env=prod")
        variables[name.strip()] = value
    return variables


var_option = click.option(
    "--var",
    "variables",
    multiple=True,
    metavar="NAME=VALUE",
    callback=_as_variables,
    help="Fill a script's placeholder, such as ${NAME} or {{ NAME }}. May be repeated.",
)
database_option = click.option(
    "--database", default="db", show_default=True, metavar="NAME", help="Where each script starts."
)


def output_options(*formats: str, default: str = "text") -> Decorator:
    """Give a command `--format`, with these choices, and `--output`."""
    hint = f"[default: by the suffix of --output, else {default}]"
    format = click.option("--format", type=click.Choice(formats), help=hint)
    output = click.option("--output", type=Path, metavar="PATH", help="Write to this file instead of printing.")
    return lambda command: format(output(command))


answer_options = output_options("text", "json", "markdown")
