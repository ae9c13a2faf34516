import gzip
import random

import pytest

from consumer.kafka.cluster import Cluster
from consumer.kafka.dead_letters import DeadLetter, DeadLetters, letter_of
from consumer.settings.kafka import KafkaSettings
from tests.consumer.pipeline.records import create_topic, read_all


@pytest.fixture
def letters(kafka, topic):
    settings = KafkaSettings(kafka_brokers=kafka.brokers, kafka_topic=topic)
    return DeadLetters(settings, Cluster(settings))


def letter(offset, value):
    return DeadLetter("undecodable", "no good", "audit", 2, offset, 1234, value)


def test_letters_come_back_as_sent_from_a_topic_made_for_them(kafka, letters):
    sent = [letter(0, b"plain"), letter(1, b"\x80\xfe not UTF-8"), letter(2, None)]
    letters.send(sent)
    assert [letter_of(message) for message in read_all(kafka.brokers, letters.topic)] == sent


def test_what_is_too_large_or_cannot_be_redacted_keeps_only_its_headers(kafka, letters):
    create_topic(kafka.brokers, letters.topic, max_message_bytes=5000)
    noise = random.Random(0).randbytes(1_000_000).hex().encode()
    values = [b"small", noise[:50_000], noise, gzip.compress(b"password='hunter2'"), b"small too"]
    letters.send([letter(offset, value) for offset, value in enumerate(values)])
    found = {each.offset: each.value for each in map(letter_of, read_all(kafka.brokers, letters.topic))}
    assert found == {0: b"small", 1: None, 2: None, 3: None, 4: b"small too"}


def test_binary_data_that_could_pass_for_utf_16_keeps_its_bytes_and_loses_its_secrets(kafka, letters):
    values = [b"\x00\xff\xfe binary \x80", b"\x00\x01password='hunter2' "]
    values += [text.encode("utf-16") for text in ("no secret here", "password='hunter2'")]
    letters.send([letter(offset, value) for offset, value in enumerate(values)])
    found = [letter_of(message).value for message in read_all(kafka.brokers, letters.topic)]
    assert found == [values[0], b"\x00\x01password='***' ", values[2], b"password='***'"]
