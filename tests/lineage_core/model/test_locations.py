import pytest

from lineage_core.model.locations import folded_uris


@pytest.mark.parametrize(
    ("path", "folded"),
    [
        ("s3://b/events/2026-01-05/part-0001.parquet", "s3://b/events/*/part-*.parquet"),
        ("s3://b/t/dt=20260105/region=eu/", "s3://b/t/dt=*/region=eu/"),
        ("s3://b2026/2026/01/05/23/log_20260105T0130Z.json.bz2", "s3://b2026/*/*/*/*/log_*.json.bz2"),
        ("s3://b/v2/table1/orders20260105/file7.csv", "s3://b/v2/table1/orders*/file*.csv"),
        ("s3://b/part-00000-3f2504e0-4f89-11d3-9a0c-0305e82c3301.c000.parquet", "s3://b/part-*.c000.parquet"),
        ("hdfs://user:pa/ss@10.0.0.1:9000/in/*", "hdfs://10.0.0.1:9000/in/*"),
        ("hdfs://host:9000/mail/a@b", "hdfs://host:9000/mail/a@b"),
        ("S3A://key@b/f?X-Amz-Signature=abc", "s3a://b/f"),
        ("abfss://box@account.dfs.core.windows.net/f?.csv", "abfss://box@account.dfs.core.windows.net/f?.csv"),
        ("/data/42/f", "/data/*/f"),
    ],
)
def test_what_varies_between_runs_and_credentials_leave_a_path(path, folded):
    assert folded_uris(path) == [folded]
    assert folded_uris(folded) == [folded]


def test_commas_separate_uris_but_not_a_glob():
    assert folded_uris("s3://b/{a,b}/1, s3://b/c,s3://b/{a,b}/2") == ["s3://b/{a,b}/*", "s3://b/c"]
