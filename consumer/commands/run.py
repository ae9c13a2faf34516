"""`run`: the service."""

import click

from consumer.pipeline import service
from consumer.runtime import logs
from consumer.runtime.clock import Clock
from consumer.settings import Settings
from consumer.settings.audit import AuditSettings
from consumer.settings.kafka import KafkaSettings
from consumer.settings.lineage import LineageSettings
from consumer.settings.loading import with_settings
from consumer.settings.neo4j import Neo4jSettings
from consumer.settings.service import ServiceSettings
from consumer.settings.starrocks import StarRocksSettings


@click.command("run")
@click.option("--until-caught-up", is_flag=True, help="End once the graph holds what the topic held at the start.")
@with_settings(KafkaSettings, Neo4jSettings, AuditSettings, LineageSettings, StarRocksSettings, ServiceSettings)
def command(settings: Settings, until_caught_up: bool) -> None:
    """Turn the audit records in Kafka into lineage in Neo4j.

    Of the replicas that share a group, one leads and the others stand by. SIGTERM or Ctrl-C stops it cleanly.
    """
    logs.configure(settings)
    service.run(settings, Clock(), until_caught_up=until_caught_up)
