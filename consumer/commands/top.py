"""`top`: the dearest, the most queried and the most depended-on tables."""

from consumer.commands.asking import question_command
from consumer.query.questions import TopQuestion
from consumer.query.top import TopAnswer
from consumer.render.top import top_outline


@question_command("top", TopQuestion, top_outline)
def command(answer: TopAnswer) -> None:
    """Rank tables by the CPU time that it took to write them, by their queries, or by how much is made from them."""
