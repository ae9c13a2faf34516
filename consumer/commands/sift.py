"""`sift`: one replica of the filter in front of `run`."""

import logging

import click

from consumer.runtime import logs, metrics
from consumer.runtime.clock import Clock
from consumer.runtime.endpoint import serving
from consumer.runtime.health import Health
from consumer.runtime.shutdown import stop_requests
from consumer.settings import Settings
from consumer.settings.audit import AuditSettings
from consumer.settings.kafka import KafkaSettings
from consumer.settings.loading import with_settings
from consumer.settings.service import ServiceSettings
from consumer.sift.replica import Replica

log = logging.getLogger(__name__)


@click.command("sift")
@with_settings(KafkaSettings, AuditSettings, ServiceSettings)
def command(settings: Settings) -> None:
    """Copy the audit records that matter to a second topic, partition for partition, for `run` to read.

    Start up to one replica for each partition. They keep no state and need no Neo4j.
    """
    logs.configure(settings)
    health = Health("kafka")
    with stop_requests() as stopping:
        replica = Replica(settings, health, stopping, Clock())
        with serving(settings, metrics.SIFT, health) as url:
            log.info("Sifting %s into %s; metrics at %s/metrics", settings.kafka_topic, settings.sifted_topic, url)
            replica.run()
    log.info("Stopped")
