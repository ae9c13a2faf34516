"""`spread`: every place that a tag's values have reached."""

import click

from consumer.commands.asking import question_command
from consumer.query.questions import SpreadQuestion
from consumer.query.spread import SpreadAnswer
from consumer.render.spread import spread_outline


@question_command("spread", SpreadQuestion, spread_outline, argument="tag")
def command(answer: SpreadAnswer) -> None:
    """List the columns, exports and readers that a TAG's values have reached: in clear, hashed or only counted.

    `annotate` declares tags. The exit status is 1 if the values are in clear anywhere outside the tag's `clear_in`.
    """
    if answer["violations"]:
        raise click.exceptions.Exit(1)
