"""`unused`: the tables, views and columns that no reader needs."""

from consumer.commands.asking import question_command
from consumer.query.answers import UnusedAnswer
from consumer.query.questions import UnusedQuestion
from consumer.render.answers import unused_outline


@question_command("unused", UnusedQuestion, unused_outline)
def command(answer: UnusedAnswer) -> None:
    """List the tables, views and columns that no reader needs, directly or through any chain.

    It lists nothing unless queries were tracked over the whole period.
    """
