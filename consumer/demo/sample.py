"""A week of a made-up bike shop's audit log, one record a line, and its way through Kafka into Neo4j."""

import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from confluent_kafka import Producer

from consumer.errors import UserError

LOG = Path(__file__).with_name("fe.audit.log")
CHANGE = "ALTER TABLE mart.sales DROP COLUMN country"
QUESTION = "MATCH (:Table {id: 'default_catalog.raw.orders'})-[:FEEDS*]->(t) RETURN DISTINCT t.id"


def send(brokers: str, topic: str) -> int:
    records = LOG.read_bytes().splitlines()
    producer = Producer({"bootstrap.servers": brokers, "enable.idempotence": True, "log_level": 3})
    for record in records:
        producer.produce(topic, record)
    if producer.flush(60):
        raise UserError("the demo's Kafka did not take the sample log")
    return len(records)


def consume(variables: Mapping[str, str]) -> None:
    """Run the service until it has caught up, with none of the user's own settings."""
    outside = {name: value for name, value in os.environ.items() if not name.startswith("LINEAGE_")}
    program = [sys.executable, "-P", "-c", "from consumer.cli import main; main()"]
    command = [*program, "run", "--until-caught-up", "--track-queries", "--metrics-port=0", "--log-level=warning"]
    done = subprocess.run(command, env={**outside, **variables}, stdin=subprocess.DEVNULL)
    if done.returncode:
        raise UserError(f"`run` failed with status {done.returncode}")
