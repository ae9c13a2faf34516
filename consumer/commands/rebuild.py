"""`rebuild`: the graph made again from files and the topic."""

import click

from consumer.commands.loading import Loading
from consumer.commands.options import database_option, var_option
from consumer.errors import UserError
from consumer.files.inputs import open_files
from consumer.pipeline.ingest import Ingestion
from consumer.pipeline.rebuild import Sources, clear, plan, refill
from consumer.pipeline.topic_log import TopicLog
from consumer.runtime.deadline import Deadline
from consumer.settings import Settings
from consumer.settings.audit import AuditSettings
from consumer.settings.kafka import KafkaSettings
from consumer.settings.lineage import LineageSettings
from consumer.settings.loading import with_settings
from consumer.settings.neo4j import Neo4jSettings
from consumer.store import annotations, rebuild, schema
from consumer.store.connection import connected
from consumer.store.writer import GraphWriter
from consumer.text import printable


@click.command("rebuild")
@click.argument("names", nargs=-1, metavar="[FILE]...")
@database_option
@click.option("--no-topic", is_flag=True, help="Use the files alone, though `run` has read a topic into this graph.")
@click.option("--force", is_flag=True, help="Go ahead although some lineage would be lost.")
@click.option("--dry-run", is_flag=True, help="Check the input, and change nothing.")
@var_option
@with_settings(
    Neo4jSettings, LineageSettings, AuditSettings, KafkaSettings, also=["analysis_seconds", "starrocks_host"]
)
def command(
    settings: Settings,
    names: tuple[str, ...],
    database: str,
    variables: dict[str, str],
    no_topic: bool,
    force: bool,
    dry_run: bool,
) -> None:
    """Make the graph again from DDL dumps, old audit logs and the topic, in order of time.

    It is the exact way to take in old logs or a changed setting. Readers, annotations and whatever you have added to
    tables and columns stay. It first checks that the input covers the graph's period. If it is stopped, run it again.

    The exit status is 1 if a record or statement could not be read, and 2 if it could not run.
    """
    loading = Loading()
    with (
        open_files(names, settings, is_lasting=True) as files,
        connected(settings) as driver,
        driver.session(database=settings.neo4j_database) as session,
    ):
        schema.refuse_newer(schema.stored_version(session))
        needed = rebuild.needs(session)
        topic = TopicLog(settings) if needed.topic and not no_topic else None
        if topic is None and not names:
            raise UserError("there is nothing to rebuild from: `run` has read no topic into this graph, so name files")
        sources = Sources(files, database, variables, topic)
        with loading.progress(files.size) as advance:
            checked = plan(session, settings, sources, needed, advance)
        loading.say(*files.notes())
        if checked.objections and not force:
            reasons = "".join(f"\n- {printable(objection)}" for objection in checked.objections)
            raise UserError(f"nothing was changed, because lineage would be lost (--force accepts that):{reasons}")
        loading.say(*checked.objections)
        if dry_run:
            click.echo("The input has been checked, and nothing was changed.")
            return
        token = clear(driver, settings, checked.needs)
        deadline = Deadline(settings.analysis_seconds)
        writer = GraphWriter(driver, settings, deadline, rebuild_token=token)
        writer.prepare(topic=None if topic is None else f"{topic.topic.cluster}/{topic.topic.name}")
        ingestion = Ingestion(writer, loading.show, deadline)
        with loading.progress(files.size) as advance, deadline.ticking():
            refill(writer, ingestion, sources, checked.files_end, advance)
        annotations.refresh(driver, settings.neo4j_database)
    loading.summarize(ingestion, files.count)
    if topic is not None:
        click.echo(f"`run` now reads the rest from the topic {topic.topic.name}. Answers have a caveat until it has.")
    elif settings.starrocks_host:
        click.echo("`run` or `sync` now fills in what StarRocks' catalog shows.")
    loading.exit()
