import socket
import subprocess
import sys
import time

import neo4j
import pytest
from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient, NewTopic

from consumer.errors import UserError
from tests.servers.controlled import KafkaServer, Neo4jServer

pytestmark = pytest.mark.usefixtures("launcher")


def test_kafka_keeps_its_topics_over_a_restart_and_asks_for_a_password_over_tls(certificate):
    with KafkaServer(certificate=certificate) as server:
        plain = AdminClient({"bootstrap.servers": server.brokers, "log_level": 0})
        plain.create_topics([NewTopic("kept", 1)])["kept"].result(30)
        server.restart()
        secure = {
            "bootstrap.servers": server.secure_brokers,
            "security.protocol": "SASL_SSL",
            "ssl.ca.location": str(certificate.file),
            "sasl.mechanism": "PLAIN",
            "sasl.username": server.user,
            "log_level": 0,
        }
        assert "kept" in AdminClient({**secure, "sasl.password": server.password}).list_topics(timeout=30).topics
        with pytest.raises(KafkaException):
            AdminClient({**secure, "sasl.password": "wrong"}).list_topics(timeout=1)


def test_neo4j_keeps_its_data_over_a_crash_and_takes_only_tls(certificate):
    with Neo4jServer(certificate=certificate) as server:
        with server.driver() as driver:
            driver.execute_query("CREATE (:Kept)")
        server.kill()
        server.start()
        with server.driver() as driver:
            assert driver.execute_query("MATCH (n:Kept) RETURN count(n)").records[0][0] == 1
        plain = neo4j.GraphDatabase.driver(server.uri.replace("+s", ""), auth=(server.user, server.password))
        with plain, pytest.raises(neo4j.exceptions.DriverError):
            plain.verify_connectivity()


def test_a_server_that_cannot_start_shows_its_output():
    with pytest.raises(UserError, match=r"(?s)Neo4j has stopped.*no\.such\.setting"):
        Neo4jServer(properties={"no.such.setting": 1}).__enter__()


def test_no_java_process_outlives_a_killed_parent(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    script = "from consumer.demo.servers import *; s = KafkaServer().start(); print(s.port, flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        address = ("127.0.0.1", int(parent.stdout.readline()))
        socket.create_connection(address).close()
        parent.kill()
    with pytest.raises(ConnectionError):
        for _ in range(100):
            socket.create_connection(address).close()
            time.sleep(0.1)
