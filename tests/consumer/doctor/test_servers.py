"""Each fault of a setting, a server or a topic, made on real servers."""

import pytest
from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    AdminClient,
    ResourcePatternType,
    ResourceType,
)

from consumer.demo.java import free_port
from consumer.doctor import sampling
from consumer.doctor.graph import check_version
from consumer.errors import UserError
from consumer.kafka.cluster import Cluster
from consumer.settings.loading import load_settings
from tests.consumer.catalog.frontend import MEMORY, Frontend
from tests.consumer.doctor.visiting import Visit
from tests.consumer.pipeline.records import create_topic, records, send
from tests.servers.controlled import KafkaServer, Neo4jServer


class GuardedKafka(KafkaServer):
    """Its SASL user may do what no ACL denies. At `misleading_brokers`, it advertises a port where nothing listens."""

    def _properties(self, certificate):
        properties = super()._properties(certificate)
        self.misleading_brokers, self.closed_port = f"127.0.0.1:{free_port()}", free_port()
        properties["listeners"] += f",MISLEADING://{self.misleading_brokers}"
        properties["advertised.listeners"] += f",MISLEADING://127.0.0.1:{self.closed_port}"
        properties["listener.security.protocol.map"] += ",MISLEADING:PLAINTEXT"
        return properties | {
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "allow.everyone.if.no.acl.found": "true",
            "super.users": "User:ANONYMOUS",
        }

    def allow_only(self, kind, name, *operations):
        """Once a resource has an ACL, whatever it does not allow is denied."""
        admin = AdminClient({"bootstrap.servers": self.brokers, "log_level": 0})
        rule = (kind, name, ResourcePatternType.LITERAL, f"User:{self.user}", "*")
        bindings = [AclBinding(*rule, operation, AclPermissionType.ALLOW) for operation in operations]
        for request in admin.create_acls(bindings).values():
            request.result(60)


@pytest.fixture(scope="module")
def guarded(launcher, certificate):
    with GuardedKafka(certificate=certificate) as server:
        yield server


@pytest.fixture
def secure(environment, guarded, certificate, topic):
    create_topic(guarded.brokers, topic)
    return environment | {
        "LINEAGE_KAFKA_BROKERS": guarded.secure_brokers,
        "LINEAGE_KAFKA_SECURITY_PROTOCOL": "SASL_SSL",
        "LINEAGE_KAFKA_CA_FILE": str(certificate.file),
        "LINEAGE_KAFKA_USER": guarded.user,
        "LINEAGE_KAFKA_PASSWORD": guarded.password,
    }


def test_a_sound_setup_has_no_fault_and_is_left_as_it_was(environment, kafka, topic, driver):
    create_topic(kafka.brokers, topic, max_message_bytes=1 << 24)
    send(kafka.brokers, topic, records("INSERT INTO t SELECT a FROM s"))
    with Frontend() as frontend:
        frontend.table("db.s", "a")
        frontend.keep_loads()
        visit = Visit(environment | frontend.environment())
    assert visit.output.endswith("\n0 failures, 0 warnings\n"), visit.output
    subjects = {"Settings", "Kafka", "Topic", "Records", "Dead letters", "Neo4j", "StarRocks"}
    assert {subject.strip() for _, subject, _ in visit.findings} == subjects
    admin = AdminClient({"bootstrap.servers": kafka.brokers})
    assert f"{topic}-dead-letters" not in admin.list_topics(timeout=60).topics
    assert f"{topic}-group" not in {group.group_id for group in admin.list_consumer_groups().result(60).valid}
    assert driver.execute_query("MATCH (n) RETURN n").records == []


def test_a_sifted_topic_that_keeps_less_than_its_source(environment, kafka, topic):
    create_topic(kafka.brokers, topic, retention_ms=-1)
    create_topic(kafka.brokers, f"{topic}-sifted", retention_ms=604_800_000)
    for name in (topic, f"{topic}-sifted"):
        Visit(environment, kafka_topic=name).expect("warning", "Topic", "-sifted keeps records for less", "to -1")


def test_a_load_table_that_cannot_be_read_is_named(environment):
    with Frontend() as frontend:
        frontend.table("db.s", "a")
        frontend.keep_loads(MEMORY)
        visit = Visit(environment | frontend.environment())
    visit.expect("warning", "StarRocks", "_statistics_.loads_history cannot be read, so some Stream Loads")


def test_a_misspelt_setting_is_an_error_with_a_suggestion(environment):
    visit = Visit(environment, kafka_borkers="x")
    assert visit.status == 2
    assert "did you mean LINEAGE_KAFKA_BROKERS?" in visit.output


def test_servers_that_are_away_are_all_reported_in_one_run(environment):
    port = free_port()
    away = {"starrocks_host": "127.0.0.1", "starrocks_port": port}
    visit = Visit(environment, kafka_brokers=f"127.0.0.1:{port}", neo4j_uri=f"bolt://127.0.0.1:{port}", **away)
    visit.expect("failed", "Kafka", "cannot connect", "LINEAGE_KAFKA_BROKERS")
    visit.expect("failed", "Neo4j", "cannot reach", "LINEAGE_NEO4J_URI")
    visit.expect("failed", "StarRocks", "LINEAGE_STARROCKS_HOST")


@pytest.mark.parametrize(
    ("settings", "subject", "words"),
    [
        ({"kafka_brokers": "127.0.0.1:port"}, "Kafka", ["LINEAGE_KAFKA_BROKERS should look like"]),
        ({"kafka_property_no_such": "1"}, "Kafka", ["no.such"]),
        ({"kafka_password_file": "no-such-file"}, "Kafka", ["no-such-file"]),
        ({"neo4j_password": "not-the-password"}, "Neo4j", ["refused", "LINEAGE_NEO4J_PASSWORD"]),
        ({"neo4j_database": "other"}, "Neo4j", ["no database other", "LINEAGE_NEO4J_DATABASE"]),
    ],
)
def test_a_wrong_setting_is_named(environment, settings, subject, words):
    visit = Visit(environment, **settings)
    visit.expect("failed", subject, *words)
    assert "not-the-password" not in visit.output


def test_sasl_and_tls_pass(secure, guarded):
    visit = Visit(secure)
    assert visit.status == 0, visit.output
    assert guarded.password not in visit.output


@pytest.mark.parametrize(
    ("settings", "fix"),
    [
        ({"kafka_password": "not-the-password"}, "LINEAGE_KAFKA_PASSWORD"),
        ({"kafka_sasl_mechanism": "SCRAM-SHA-512"}, "LINEAGE_KAFKA_SASL_MECHANISM"),
        ({"kafka_ca_file": ""}, "LINEAGE_KAFKA_CA_FILE"),
        ({"kafka_security_protocol": "SASL_PLAINTEXT"}, "LINEAGE_KAFKA_SECURITY_PROTOCOL"),
    ],
)
def test_a_refused_connection_names_its_cause(secure, settings, fix):
    Visit(secure, **settings).expect("failed", "Kafka", fix)


def test_a_broker_that_advertises_an_unreachable_address(environment, guarded):
    visit = Visit(environment, kafka_brokers=guarded.misleading_brokers)
    visit.expect("failed", "Kafka", f":{guarded.closed_port}", "advertised.listeners")


def test_missing_rights_on_the_group_and_both_topics(secure, guarded, topic):
    create_topic(guarded.brokers, f"{topic}-dead-letters")
    guarded.allow_only(ResourceType.GROUP, f"{topic}-group", AclOperation.DESCRIBE)
    guarded.allow_only(ResourceType.TOPIC, f"{topic}-dead-letters", AclOperation.READ)
    guarded.allow_only(ResourceType.TOPIC, topic, AclOperation.DESCRIBE)
    visit = Visit(secure)
    visit.expect("failed", "Kafka", "may not join", "Read on the group")
    visit.expect("failed", "Topic", "may not read", "Describe and Read")
    visit.expect("failed", "Dead letters", "may not write", "Describe and Write")


def test_a_right_that_is_lost_before_the_sample_is_read(secure, guarded, topic):
    send(guarded.brokers, topic, records("SELECT 1"))
    guarded.allow_only(ResourceType.TOPIC, topic, AclOperation.DESCRIBE)
    settings = load_settings({}, secure)
    with pytest.raises(UserError, match=r"cannot read .*rights"):
        sampling.newest_records(settings, Cluster(settings), 1)


def test_records_that_do_not_come_in_time(environment, kafka, topic, monkeypatch):
    create_topic(kafka.brokers, topic)
    send(kafka.brokers, topic, records("SELECT 1"))
    monkeypatch.setattr(sampling, "_MAX_SECONDS", 1)
    slow = {"kafka_property_fetch_min_bytes": 1_000_000, "kafka_property_fetch_wait_max_ms": 30_000}
    Visit(environment, **slow).expect("failed", "Records", "in time", "fetch properties")


def test_no_right_to_see_the_configuration_or_to_create_the_dead_letter_topic(secure, guarded, topic):
    guarded.allow_only(ResourceType.BROKER, "kafka-cluster", AclOperation.DESCRIBE)
    guarded.allow_only(ResourceType.TOPIC, f"{topic}-dead-letters", AclOperation.WRITE)
    guarded.allow_only(ResourceType.TOPIC, topic, AclOperation.READ)
    visit = Visit(secure)
    visit.expect("warning", "Topic", "DescribeConfigs")
    visit.expect("failed", "Dead letters", "could not create", "grant this user Create")


def test_a_missing_topic_and_its_near_namesake(environment, kafka, topic):
    Visit(environment, kafka_topic="absent").expect("failed", "Topic", "no topic absent", "create it")
    create_topic(kafka.brokers, f"{topic}s")
    Visit(environment).expect("failed", "Topic", f"did you mean LINEAGE_KAFKA_TOPIC={topic}s?")


def test_a_topic_that_would_lose_records(environment, kafka, topic):
    create_topic(kafka.brokers, topic, cleanup_policy="compact", retention_ms=7_200_000, max_message_bytes=100_000)
    visit = Visit(environment)
    visit.expect("failed", "Topic", "compacted", "cleanup.policy")
    visit.expect("warning", "Topic", "for 2 h", "retention.ms")
    visit.expect("warning", "Topic", "100,000 bytes", "max.message.bytes")


def test_dead_letters_that_wait(environment, kafka, topic):
    create_topic(kafka.brokers, letters := f"{topic}-dead-letters")
    Visit(environment).expect("ok", "Dead letters", "is empty")
    send(kafka.brokers, letters, [b"a", b"b"])
    Visit(environment).expect("warning", "Dead letters", "2 records", "retry")


def test_a_dead_letter_topic_that_is_the_audit_topic(environment, topic):
    Visit(environment, kafka_dead_letter_topic=topic).expect("failed", "Dead letters", "must differ")


def test_a_graph_in_a_newer_format(environment, driver):
    driver.execute_query("CREATE (:LineageState {id: 'state', format_version: 99})")
    Visit(environment).expect("failed", "Neo4j", "version 99", "upgrade starrocks-lineage")


@pytest.mark.usefixtures("launcher")
def test_a_neo4j_that_is_untrusted_and_then_read_only(environment, certificate):
    with Neo4jServer(certificate=certificate) as server:
        server.stop()
        with (server.folder / "neo4j.conf").open("a") as configuration:
            configuration.write("server.databases.read_only=neo4j\n")
        server.start()
        settings = {"neo4j_uri": server.uri, "neo4j_password": server.password}
        Visit(environment, **settings).expect("failed", "Neo4j", "not trusted", "LINEAGE_NEO4J_CA_FILE")
        Visit(environment, **settings, neo4j_ca_file=certificate.file).expect("failed", "Neo4j", "cannot write")


@pytest.mark.parametrize(
    ("agent", "too_old"),
    [("Neo4j/4.4.30", True), ("Neo4j/5.9.0", True), ("Neo4j/5.27-aura", False), ("Neo4j/2025.01.0", False)],
)
def test_a_neo4j_that_is_too_old(agent, too_old):
    assert ["upgrade" in finding.fix for finding in check_version(agent)] == [True] * too_old


def test_starrocks_unset_refusing_or_showing_nothing(environment):
    Visit(environment).expect("warning", "StarRocks", "unknown columns", "LINEAGE_STARROCKS_HOST")
    with Frontend() as frontend:
        connected = environment | frontend.environment()
        Visit(connected).expect("failed", "StarRocks", "no table", "grant")
        Visit(connected, starrocks_password="wrong").expect("failed", "StarRocks", "LINEAGE_STARROCKS_PASSWORD")
        Visit(connected, starrocks_catalogs="hive").expect("failed", "StarRocks", "LINEAGE_STARROCKS_CATALOGS")
