"""What the commands that ask a question share: flags made from its parameters, and printing its answer."""

import functools
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar, cast

import click
from pydantic import ValidationError

from consumer.commands.options import Decorator, answer_options
from consumer.commands.output import deliver, format_for
from consumer.query.questions import Parameters, Question
from consumer.query.session import ReadQuery, reading
from consumer.render.answers import Outline, render_answer
from consumer.settings import Settings
from consumer.settings.loading import flag_of, with_settings
from consumer.settings.neo4j import Neo4jSettings
from consumer.store.connection import connected

Answer = TypeVar("Answer", bound=Mapping[str, object])
_METAVARS = {"integer": "N", "age": "AGE", "time-or-age": "TIME"}


def question_command(
    name: str, model: type[Question], outline: Callable[[Answer], Outline], argument: str | None = None
) -> Callable[[Callable[[Answer], None]], click.Command]:
    """Make the command that prints the answer to a question.

    The decorated function's docstring is the help. It is called with the printed answer, and may set the exit status.
    """

    def decorate(function: Callable[[Answer], None]) -> click.Command:
        @click.command(name, help=function.__doc__)
        @with_parameters(model, argument)
        @answer_options
        @with_settings(Neo4jSettings)
        def command(settings: Settings, question: Question, format: str | None, output: Path | None) -> None:
            with graph_of(settings) as read:
                answer = cast(Answer, question.answer(read))
            print_answer(answer, outline, format, output)
            function(answer)

        return command

    return decorate


def with_parameters(model: type[Parameters], argument: str | None = None, without: Collection[str] = ()) -> Decorator:
    """Give a command a flag for each of the model's fields, and pass it the checked model as `question`.

    The field `argument` is positional, and the fields in `without` keep their defaults. A field's alias names its flag.
    """
    schema = model.model_json_schema()
    fields = {name: field for name, field in schema["properties"].items() if name not in without}

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def command(*arguments: Any, **options: Any) -> Any:
            given = {name: value for name in fields if (value := options.pop(name)) is not None}
            try:
                question = model.model_validate(given)
            except ValidationError as error:
                fault = error.errors()[0]
                names = [str(name).upper() if name == argument else flag_of(str(name)) for name in fault["loc"][:1]]
                message = fault["msg"].removeprefix("Value error, ")
                raise click.BadParameter(message, param_hint=names or None) from None
            return function(*arguments, question=question, **options)

        for name, field in reversed(fields.items()):
            required = name in schema.get("required", ())
            (click.argument(name, required=required) if name == argument else _option(name, field, required))(command)
        return command

    return decorate


def _option(name: str, field: Mapping[str, Any], required: bool) -> Decorator:
    """Make a flag from a field's JSON schema. It carries plain text, which the model checks."""
    field = {**field.get("anyOf", [{}])[0], **field}
    text = " ".join(field["description"].split())
    if field.get("type") == "boolean":
        return click.option(flag_of(name), name, is_flag=True, help=text)
    metavar = "|".join(field.get("enum", ())) or _METAVARS.get(field.get("format") or field["type"], "NAME")
    default = f"  [default: {field['default']}]" if field.get("default") else ""
    return click.option(flag_of(name), name, required=required, metavar=metavar, help=text + default)


@contextmanager
def graph_of(settings: Settings) -> Iterator[ReadQuery]:
    """Open one read transaction on the graph. Raises UserError if Neo4j is away."""
    with connected(settings) as driver, reading(driver, settings.neo4j_database) as read:
        yield read


def print_answer(answer: Answer, outline: Callable[[Answer], Outline], format: str | None, output: Path | None) -> None:
    """Deliver an answer as `answer_options` asked."""
    format = format or format_for(output, "text", markdown=True)
    deliver(render_answer(answer, outline(answer), format), format, output)
