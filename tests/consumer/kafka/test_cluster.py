from concurrent.futures import Future

import pytest
from confluent_kafka import Consumer, KafkaError, KafkaException, Producer
from confluent_kafka.admin import AdminClient
from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_fixed

from consumer.errors import UserError
from consumer.kafka import cluster as cluster_module
from consumer.kafka.cluster import Cluster
from consumer.kafka.config import consumer_config
from consumer.kafka.errors import KafkaUnavailable, new_client
from consumer.kafka.sifted_topic import find_topics
from consumer.settings import Settings
from tests.consumer.pipeline.records import create_topic, send

HOSTED_LIMIT = 8 * 1024 * 1024


def sifted_configuration(settings):
    cluster = Cluster(settings)
    patience = Retrying(
        retry=retry_if_exception_type(KafkaUnavailable), stop=stop_after_delay(60), wait=wait_fixed(0.1)
    )
    return cluster.configuration(patience(find_topics, cluster, settings).target.name)


def test_the_sifted_topic_keeps_records_as_long_as_its_source(kafka, topic):
    create_topic(kafka.brokers, topic, retention_ms=2_592_000_000)
    settings = Settings(kafka_brokers=kafka.brokers, kafka_topic=topic)
    assert sifted_configuration(settings)["retention.ms"] == "2592000000"


def test_a_size_limit_that_a_policy_refuses_is_lowered(kafka, topic, monkeypatch):
    class WithPolicy(AdminClient):
        """A broker's policy is a Java class, so the refusal is made here."""

        def create_topics(self, topics, **options):
            if int(topics[0].config["max.message.bytes"]) <= HOSTED_LIMIT:
                return super().create_topics(topics, **options)
            refusal = Future()
            refusal.set_exception(KafkaException(KafkaError(KafkaError.POLICY_VIOLATION)))
            return {topics[0].topic: refusal}

    monkeypatch.setattr(cluster_module, "AdminClient", WithPolicy)
    create_topic(kafka.brokers, topic)
    settings = Settings(kafka_brokers=kafka.brokers, kafka_topic=topic)
    assert sifted_configuration(settings)["max.message.bytes"] == str(HOSTED_LIMIT)


def test_an_open_transaction_is_not_lag(kafka, topic):
    def ends(properties):
        cluster = Cluster(Settings(kafka_brokers=kafka.brokers, kafka_properties=properties))
        return cluster.ends(cluster.describe(topic))

    create_topic(kafka.brokers, topic)
    send(kafka.brokers, topic, [b"committed"])
    producer = Producer({"bootstrap.servers": kafka.brokers, "transactional.id": topic})
    producer.init_transactions(60)
    producer.begin_transaction()
    producer.produce(topic, b"pending")
    assert producer.flush(60) == 0
    assert (ends({}), ends({"isolation.level": "read_uncommitted"})) == ([1], [2])
    producer.abort_transaction(60)


def test_a_large_message_limit_still_makes_a_consumer(kafka):
    config = consumer_config(Settings(kafka_brokers=kafka.brokers, kafka_properties={"message.max.bytes": "50000000"}))
    with new_client(Consumer, config) as consumer:
        assert consumer.list_topics(timeout=60).brokers


@pytest.mark.parametrize(("mechanism", "way_out"), [("GSSAPI", "built from source"), ("AWS_MSK_IAM", "SCRAM-SHA-512")])
def test_a_mechanism_that_the_wheel_lacks_names_the_way_out(kafka, mechanism, way_out):
    settings = Settings(kafka_brokers=kafka.brokers, kafka_security_protocol="SASL_SSL", kafka_sasl_mechanism=mechanism)
    with pytest.raises(UserError, match=way_out):
        Cluster(settings)
