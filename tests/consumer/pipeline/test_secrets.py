"""Secured servers, and credentials that must go nowhere."""

import json

import pytest

from consumer.query.graph import current_graph
from tests.consumer.pipeline.records import START, create_topic, read_all, record, records, send
from tests.consumer.pipeline.running import Replica, catch_up, command

SECRET = "hunter2hunter2"
FILES = f"""FILES("path" = "s3://me:{SECRET}@lake/in.parquet", "aws.s3.secret_key" = "{SECRET}")"""


@pytest.fixture
def secured(own, certificate, topic, tmp_path):
    create_topic(own.kafka.brokers, topic)
    (tmp_path / "kafka").write_text(own.kafka.password + "\n")
    (tmp_path / "neo4j").write_text(own.neo4j.password + "\n")
    return own.environment | {
        "LINEAGE_KAFKA_BROKERS": own.kafka.secure_brokers,
        "LINEAGE_KAFKA_SECURITY_PROTOCOL": "SASL_SSL",
        "LINEAGE_KAFKA_USER": own.kafka.user,
        "LINEAGE_KAFKA_PASSWORD_FILE": str(tmp_path / "kafka"),
        "LINEAGE_KAFKA_CA_FILE": str(certificate.file),
        "LINEAGE_NEO4J_PASSWORD": "",
        "LINEAGE_NEO4J_PASSWORD_FILE": str(tmp_path / "neo4j"),
    }


def test_sasl_and_tls_with_passwords_from_files(own, secured, topic):
    send(own.kafka.brokers, topic, records("INSERT INTO t SELECT a FROM s", "INSERT INTO"))
    log = catch_up(secured, "--log-level=debug", "--kafka-property=debug=conf,security").stderr
    assert len(current_graph(own.driver)["table_edges"]) == 1
    assert len(read_all(own.kafka.brokers, f"{topic}-dead-letters")) == 1
    assert "SASL" in log
    assert own.kafka.password not in log
    assert own.neo4j.password not in log


@pytest.mark.parametrize(
    ("change", "advice"),
    [
        ({"LINEAGE_KAFKA_PASSWORD_FILE": "", "LINEAGE_KAFKA_PASSWORD": SECRET}, "LINEAGE_KAFKA_PASSWORD"),
        ({"LINEAGE_KAFKA_SASL_MECHANISM": "SCRAM-SHA-512"}, "LINEAGE_KAFKA_SASL_MECHANISM"),
        ({"LINEAGE_KAFKA_CA_FILE": ""}, "LINEAGE_KAFKA_CA_FILE"),
        ({"LINEAGE_NEO4J_PASSWORD_FILE": "", "LINEAGE_NEO4J_PASSWORD": SECRET}, "LINEAGE_NEO4J_PASSWORD"),
        ({"LINEAGE_NEO4J_CA_FILE": ""}, "LINEAGE_NEO4J_CA_FILE"),
    ],
)
def test_a_refusal_is_one_line(secured, change, advice):
    (line,) = command(secured | change, "run", status=2).stderr.splitlines()
    assert advice in line
    assert SECRET not in line


def test_no_credential_in_sql_reaches_the_graph_logs_metrics_or_dead_letters(environment, driver, kafka, audit_topic):
    good, bad = f"INSERT INTO t SELECT * FROM {FILES}", f"INSERT INTO t SELEKT * FROM {FILES}"
    log = [
        *records(good, f"CREATE USER ann IDENTIFIED BY '{SECRET}'", bad),
        json.dumps({"message": record(bad, START + 5000).decode()}).encode(),
        record(bad, START + 6000).decode().encode("utf-16"),
        record(good, START + 7000).rpartition(b'")')[0],
        record(good, START + 8000, state="MAYBE"),
    ]
    send(kafka.brokers, audit_topic, log)
    with Replica(environment, "--keep-literals", "--log-level=debug") as replica:
        replica.wait_until_consumed(len(log))
        seen = replica.log + replica.get("/metrics")[1]
    letters = read_all(kafka.brokers, f"{audit_topic}-dead-letters")
    assert len(letters) == 5
    seen += repr([(letter.value().replace(b"\0", b""), letter.key(), letter.headers()) for letter in letters])
    stored = repr(driver.execute_query("MATCH (n) RETURN properties(n), [(n)-[r]->() | properties(r)]").records)
    assert "lake/in.parquet" in stored
    assert SECRET not in seen + stored + command(environment, "retry", status=1).stdout
    assert environment["LINEAGE_NEO4J_PASSWORD"] not in seen + stored
