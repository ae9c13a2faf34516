"""`changes`: what changed, when and by whom."""

from consumer.commands.asking import question_command
from consumer.query.changes import ChangesAnswer
from consumer.query.questions import ChangesQuestion
from consumer.render.changes import changes_outline


@question_command("changes", ChangesQuestion, changes_outline, argument="name")
def command(answer: ChangesAnswer) -> None:
    """List new formulas, filters, jobs, columns and tables, newest first, with who changed them.

    With a NAME it looks at that table or column, and with --upstream also at all that it is made from.
    """
