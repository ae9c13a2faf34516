"""`status`: what is broken, failing or overdue, and why."""

from consumer.commands.asking import question_command
from consumer.query.answers import StatusAnswer
from consumer.query.questions import StatusQuestion
from consumer.render.answers import status_outline


@question_command("status", StatusQuestion, status_outline, argument="name")
def command(answer: StatusAnswer) -> None:
    """Show the jobs that are broken or failing, and the tables that are overdue, with the first cause upstream.

    With a table's NAME, it looks at that table and everything upstream of it.
    """
