"""One replica, on the real Kafka."""

import random

from confluent_kafka import Producer, TopicPartition
from confluent_kafka.admin import NewPartitions

from consumer.kafka.dead_letters import letter_of
from consumer.kafka.sift_progress import reports_loss
from tests.consumer.pipeline.records import START, create_topic, read_all, record, records, send
from tests.consumer.pipeline.running import command
from tests.servers.controlled import KafkaServer


def writes(count, name="t"):
    return records(*(f"INSERT INTO {name}{number} SELECT a FROM s" for number in range(count)))


def copies(brokers, topic, partition=0):
    return [message.value() for message in read_all(brokers, f"{topic}-sifted", partition)]


def test_it_copies_what_matters_partition_for_partition_and_resumes(kafka, topic, start, group):
    kept = [
        *records("ROLLBACK", "SELECT a FROM t INTO OUTFILE 's3://b/x'", "SELECT 1; DROP TABLE t"),
        record("INSERT INTO t SELEKT", state="ERR"),
        b'{"stmt": "INSERT INTO t SELECT a FROM s", "sta',
    ]
    dropped = [
        *records("SELECT a FROM t", "SHOW TABLES"),
        record("SELECT a FROM t", state="ERR"),
        record("DROP TABLE t", user="robot"),
        None,
    ]
    create_topic(kafka.brokers, topic, 3)
    send(kafka.brokers, topic, [value for pair in zip(kept, dropped, strict=True) for value in pair], 2)
    producer = Producer({"bootstrap.servers": kafka.brokers, "transactional.id": topic})
    producer.init_transactions()
    producer.begin_transaction()
    producer.produce(topic, kept[0], b"fe-1", partition=0, timestamp=START)
    producer.commit_transaction()

    sift = start("--exclude-users", "robot")
    sift.wait_for(lambda: group.committed() == 12)  # the transaction's marker too
    assert (sift.sifted(outcome="copied"), sift.sifted(outcome="dropped")) == (6, 5)
    sift.wait_for(lambda: sift.get("/readyz")[0] == sift.get("/healthz")[0] == 200)
    sift.stop()
    assert group.working_members() == 0
    assert (copies(kafka.brokers, topic, 1), copies(kafka.brokers, topic, 2)) == ([], kept)
    [copy] = read_all(kafka.brokers, f"{topic}-sifted", 0)
    assert (copy.key(), copy.timestamp()[1]) == (b"fe-1", START)

    send(kafka.brokers, topic, writes(1), 2)
    sift = start()
    sift.wait_for(lambda: group.committed() == 13)
    assert copies(kafka.brokers, topic, 2) == kept + writes(1)


def test_a_record_of_megabytes_fits_the_topic_that_it_creates(kafka, topic, start, group):
    values = [record(f"INSERT INTO t SELECT '{random.Random(1).randbytes(1_500_000).hex()}', a FROM s"), *writes(1)]
    create_topic(kafka.brokers, topic, max_message_bytes=8_000_000)
    send(kafka.brokers, topic, values)
    sift = start()
    sift.wait_for(lambda: group.committed() == 2)
    assert copies(kafka.brokers, topic) == values


def test_a_narrow_topic_costs_only_the_record_that_cannot_fit_and_never_the_order(kafka, topic, start, group):
    noise = random.Random(1).randbytes
    values = records(*(f"INSERT INTO t SELECT '{noise(5000).hex()}', a FROM s" for _ in range(150)))
    too_large = record(f"INSERT INTO t SELECT '{noise(100_000).hex()}', a FROM s")
    create_topic(kafka.brokers, topic)
    create_topic(kafka.brokers, f"{topic}-sifted", max_message_bytes=50_000)
    send(kafka.brokers, topic, [*values[:70], too_large, *values[70:]])
    sift = start()
    sift.wait_for(lambda: group.committed() == 151)
    assert list(dict.fromkeys(copies(kafka.brokers, topic))) == values
    [letter] = map(letter_of, read_all(kafka.brokers, f"{topic}-dead-letters"))
    assert (letter.reason, letter.topic, letter.offset, letter.value) == ("too_large", topic, 70, too_large)
    assert sift.sifted(outcome="dead_letter") == 1


def test_it_follows_topics_that_appear_grow_and_are_made_anew(kafka, topic, start, group):
    sift = start()
    sift.wait_for(lambda: "has no topic" in sift.get("/readyz")[1])
    assert sift.get("/healthz")[0] == 200

    create_topic(kafka.brokers, topic)
    send(kafka.brokers, topic, writes(2))
    sift.wait_for(lambda: group.committed() == 2)

    group.admin.create_partitions([NewPartitions(topic, 2)])[topic].result()
    send(kafka.brokers, topic, writes(1, "u"), 1)
    sift.wait_for(lambda: group.committed() == 3)
    assert [copies(kafka.brokers, topic, number) for number in (0, 1)] == [writes(2), writes(1, "u")]

    group.admin.delete_topics([f"{topic}-sifted"])[f"{topic}-sifted"].result()
    sift.wait_for(lambda: sift.sifted(outcome="copied") == 6)
    assert copies(kafka.brokers, topic) == writes(2)

    group.admin.delete_topics([topic])[topic].result()
    sift.wait_for(lambda: topic not in group.admin.list_topics().topics)
    create_topic(kafka.brokers, topic, 2)
    send(kafka.brokers, topic, writes(5, "v"))
    sift.wait_for(lambda: set(writes(5, "v")) <= set(copies(kafka.brokers, topic)))
    assert list(dict.fromkeys(copies(kafka.brokers, topic))) == writes(2) + writes(5, "v")


def test_records_lost_to_retention_are_counted(kafka, topic, start, group):
    values = writes(10)
    create_topic(kafka.brokers, topic)
    send(kafka.brokers, topic, values[:2])
    sift = start()
    sift.wait_for(lambda: group.committed() == 2)
    sift.stop()
    send(kafka.brokers, topic, values[2:])
    for request in group.admin.delete_records([TopicPartition(topic, 0, 7)]).values():
        request.result()

    sift = start()
    sift.wait_for(lambda: group.committed() == 10)
    assert copies(kafka.brokers, topic) == values[:2] + values[7:]
    assert sift.metric("lost_records_total") == 5
    assert list(map(reports_loss, read_all(kafka.brokers, f"{topic}-sifted")))[:3] == [False, False, True]


def test_it_waits_out_a_broker_that_is_killed(launcher, topic, start):
    values = writes(20_000)
    with KafkaServer() as server:
        create_topic(server.brokers, topic)
        send(server.brokers, topic, values)
        sift = start("--kafka-brokers", server.brokers)
        sift.wait_for(sift.sifted)
        server.kill()
        sift.wait_for(lambda: sift.get("/readyz")[0] == 503)
        assert sift.get("/healthz")[0] == 200
        server.start()
        send(server.brokers, topic, writes(1, "last"))
        sift.wait_for(lambda: sift.get("/readyz")[0] == 200)
        sift.wait_for(lambda: writes(1, "last")[0] in copies(server.brokers, topic))
        assert list(dict.fromkeys(copies(server.brokers, topic))) == values + writes(1, "last")


def test_it_refuses_to_write_to_the_topic_that_it_reads(kafka_environment, topic):
    result = command(kafka_environment, "sift", "--kafka-sifted-topic", topic, status=2)
    assert "LINEAGE_KAFKA_SIFTED_TOPIC must differ" in result.stderr
