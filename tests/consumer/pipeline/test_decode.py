"""What is left of a record that cannot be decoded."""

from consumer.audit.decoder import Decoder
from consumer.pipeline.decode import decode
from consumer.settings import Settings
from tests.consumer.pipeline.records import START, record


class Crashing(Decoder):
    def decode(self, payload, fallback_time):
        raise IndexError


def test_a_record_that_crashes_the_decoder_is_a_dead_letter_whose_sql_is_kept_for_a_note():
    sql = "INSERT INTO t SELECT a FROM s"
    decoded = decode(Crashing(Settings()), record(sql), START, max_bytes=10_000)
    assert decoded.verdict([]) == ("dead_letter", ("undecodable", "the decoder failed with IndexError"))
    assert [(event.sql, event.catalog, event.database) for event, _ in decoded.unread] == [
        (sql, "default_catalog", "db")
    ]
    assert not decoded.events
