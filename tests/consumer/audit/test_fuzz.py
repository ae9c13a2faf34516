import pytest

from tests.consumer.audit.formats import Entry, file_log
from tests.consumer.audit.fuzz import check, check_seed

START = file_log(Entry("<")).partition("<")[0]


def test_mangled_records_never_raise():
    for seed in range(1500):
        check_seed(seed)


@pytest.mark.parametrize("start", ["", START, '{"queryId":"1","stmt":"', '{"message":"'], ids=range(4))
@pytest.mark.parametrize(
    "raw", ["[", " ", "\\", "'", "/*", "|Digest=", "|", '"stmt":"', '","digest":"",', '{"a":', "\n{", "token", "://"]
)
def test_long_repetitions_end(start, raw):
    """At this size anything quadratic would run for many minutes."""
    check((start + raw * (100_000 // len(raw))).encode())
