"""`incident`: where bad data went, and what to run again."""

from consumer.commands.asking import question_command
from consumer.query.incident import IncidentAnswer
from consumer.query.questions import IncidentQuestion
from consumer.render.incident import incident_outline


@question_command("incident", IncidentQuestion, incident_outline, argument="name")
def command(answer: IncidentAnswer) -> None:
    """Follow bad data from the table or column NAME through every run since.

    It lists what to run again and in which order, the exports that went out, and who read the bad data.
    """
