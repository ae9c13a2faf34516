"""The `starrocks-lineage` command. A subcommand's module is imported only when it runs, to start fast."""

import sys
from difflib import get_close_matches
from importlib import import_module

import click

from consumer.commands.output import guard_standard_output
from consumer.errors import UserError
from consumer.runtime.garbage import collect_rarely

PROGRAM = "starrocks-lineage"

COMMANDS = {
    "demo": "Try everything on a local Kafka and Neo4j.",
    "analyze": "Show the lineage of SQL scripts or audit logs, with no server.",
    "run": "Turn the audit records in Kafka into lineage in Neo4j.",
    "ingest": "Load old audit logs and DDL dumps into Neo4j.",
    "rebuild": "Make the graph again from files and the topic, in order.",
    "sync": "Load tables, columns and views from StarRocks into Neo4j.",
    "annotate": "Load owners, tags and exposures into Neo4j.",
    "trace": "Show what feeds a table or column, and what it feeds.",
    "impact": "Say what a change would break, before it is made.",
    "unused": "List the tables, views and columns that no reader needs.",
    "status": "Show broken and failing jobs, and why a table is stale.",
    "changes": "List what changed, when and by whom.",
    "incident": "Follow bad data, and list what to run again.",
    "spread": "List every place that a tag's values have reached.",
    "top": "Rank tables by cost, queries or what is made from them.",
    "serve": "Serve the lineage explorer and a read-only HTTP API.",
    "mcp": "Answer an AI assistant over the Model Context Protocol.",
    "export": "Send the current jobs out as OpenLineage events.",
    "doctor": "Check the settings, the servers and the topic.",
    "retry": "Play dead letters again.",
    "offsets": "Show or move the place in the topic.",
    "prune": "Delete old history and dead tables.",
    "forget": "Delete what is recorded about one user's queries.",
    "sift": "Copy the records that matter to a second topic.",
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in COMMANDS:
            command: click.Command = import_module(f"consumer.commands.{cmd_name}").command
            return command
        if near := get_close_matches(cmd_name, COMMANDS, n=1):
            ctx.fail(f"No such command {cmd_name!r}. Did you mean {near[0]!r}?")
        return None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except UserError as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(2)
        except KeyboardInterrupt:
            ctx.exit(130)  # click's own 1 would read as "finished, with problems"


@click.group(
    PROGRAM, cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120}
)
@click.version_option(package_name=PROGRAM, prog_name=PROGRAM)
def cli() -> None:
    """Table and column lineage for StarRocks, from its audit log through Kafka into Neo4j."""


def main() -> None:
    collect_rarely()
    guard_standard_output()
    try:
        cli(prog_name=PROGRAM)
    except UserError as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(2)
