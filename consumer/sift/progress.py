"""How far `sift` has got, for `run`."""

from consumer.settings import Settings
from consumer.sift.route import group_of

_TOPIC_HEADER = "sifted_from"
_GROUP_HEADER = "sifted_by"


def origin_headers(settings: Settings) -> list[tuple[str, str | bytes | None]]:
    return [(_TOPIC_HEADER, settings.kafka_topic), (_GROUP_HEADER, group_of(settings))]
