"""`sync` against StarRocks itself. It needs Docker, an image of several gigabytes and about 4 GB of memory."""

import os

import pymysql
import pytest
from click.testing import CliRunner
from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_fixed

from consumer.catalog.scan import check
from consumer.cli import cli
from consumer.settings import Settings
from tests.consumer.catalog.asking import column_edges, columns_of, problems
from tests.servers.sources import wants_containers

IMAGE = os.environ.get("TEST_STARROCKS_IMAGE", "starrocks/allin1-ubuntu:3.5.21")

SET_UP = [
    "CREATE DATABASE IF NOT EXISTS shop",
    """CREATE TABLE IF NOT EXISTS shop.orders (id BIGINT NOT NULL, Amount INT, twice BIGINT AS Amount * 2)
       PRIMARY KEY (id) DISTRIBUTED BY HASH (id) PROPERTIES ('replication_num' = '1')""",
    "CREATE VIEW IF NOT EXISTS shop.amounts (paid) AS SELECT Amount FROM shop.orders",
    """CREATE MATERIALIZED VIEW IF NOT EXISTS shop.totals DISTRIBUTED BY HASH (id) REFRESH DEFERRED MANUAL
       PROPERTIES ('replication_num' = '1') AS SELECT sum(Amount) AS total, id FROM shop.orders GROUP BY id""",
    # The grants of docs/catalog.md.
    "CREATE USER IF NOT EXISTS lineage IDENTIFIED BY 'read-only'",
    "GRANT SELECT ON ALL TABLES IN ALL DATABASES TO USER lineage",
    "GRANT SELECT ON ALL VIEWS IN ALL DATABASES TO USER lineage",
    "GRANT SELECT ON ALL MATERIALIZED VIEWS IN ALL DATABASES TO USER lineage",
]


@retry(retry=retry_if_exception_type(pymysql.Error), stop=stop_after_delay(300), wait=wait_fixed(3), reraise=True)
def set_up(host, port):
    """No table can be made until the backend has joined."""
    with pymysql.connect(host=host, port=port, user="root", autocommit=True) as connection:
        for statement in SET_UP:
            connection.cursor().execute(statement)


@pytest.fixture(scope="module")
def starrocks():
    if not wants_containers():
        pytest.skip("StarRocks' container needs Docker")
    from testcontainers.core.container import DockerContainer

    with DockerContainer(IMAGE).with_exposed_ports(9030) as container:
        host, port = container.get_container_host_ip(), int(container.get_exposed_port(9030))
        set_up(host, port)
        yield {"starrocks_host": host, "starrocks_port": port, "starrocks_password": "read-only"}


def test_sync_reads_a_real_cluster(starrocks, neo4j_server, driver):
    assert "1 in default_catalog" in check(Settings(**starrocks))

    settings = starrocks | {"neo4j_uri": neo4j_server.uri, "neo4j_password": neo4j_server.password}
    result = CliRunner().invoke(cli, ["sync"], env={f"LINEAGE_{k.upper()}": str(v) for k, v in settings.items()})
    assert result.exit_code == 0, result.output
    assert result.output.startswith("tables: 1\nviews: 1\nmaterialized views: 1\n")
    assert columns_of(driver, "orders") == ["id", "amount", "twice"]
    assert column_edges(driver) == {
        "orders.amount -> amounts.paid",
        "orders.amount -> totals.total",
        "orders.id -> totals.id",
    }
    assert problems(driver) == []
