"""A seeded audit stream: dashboards' queries, and the same jobs again and again with new literals."""

import random
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple

from consumer.demo.servers import KafkaServer, Neo4jServer
from tests.consumer.pipeline.records import START, create_topic, record
from tests.consumer.pipeline.running import Replica

_SOURCES = 200
_STEP_MILLISECONDS = 1  # the cluster runs 1,000 statements a second
_FACT = "id BIGINT, customer_id BIGINT, shop_id INT, status VARCHAR(16), channel VARCHAR(16), placed_at DATETIME, amount DECIMAL(18, 2), discount DECIMAL(18, 2), tax DECIMAL(18, 2), quantity INT"  # noqa: E501
_DIMENSION = "id BIGINT, name VARCHAR(64), region VARCHAR(32), segment VARCHAR(32), joined_at DATETIME"
_TARGET = "day DATE, region VARCHAR(32), segment VARCHAR(32), channel VARCHAR(16), orders BIGINT, buyers BIGINT, units BIGINT, revenue DECIMAL(18, 2), large_revenue DECIMAL(18, 2), refunds DECIMAL(18, 2), average_order DECIMAL(18, 2), place BIGINT"  # noqa: E501
_JOB = " ".join(
    """
    INSERT INTO mart.summary_{job} WITH recent_orders AS (
      SELECT o.id, o.customer_id, o.shop_id, o.status, o.channel, date_trunc('day', o.placed_at) AS order_day,
             o.quantity, o.amount - coalesce(o.discount, 0) + o.tax * {rate} AS net_amount
      FROM sales.orders_{source} o
      WHERE o.placed_at >= '{day} 00:00:00' AND o.placed_at < date_add('{day} 00:00:00', INTERVAL 1 DAY)
        AND o.shop_id IN ({shops}) AND o.channel <> 'internal-test'
    ), known_customers AS (
      SELECT c.id, upper(trim(c.region)) AS region, coalesce(nullif(c.segment, ''), 'unassigned') AS segment
      FROM sales.customers_{source} c WHERE c.joined_at <= '{day} 23:59:59' AND c.name NOT LIKE 'deleted-%'
    ), daily_totals AS (
      SELECT r.order_day, k.region, k.segment, r.channel, count(r.id) AS order_count,
             count(DISTINCT r.customer_id) AS buyer_count, sum(r.quantity) AS unit_count,
             sum(CASE WHEN r.status = 'paid' THEN r.net_amount ELSE 0 END) AS paid_revenue,
             sum(CASE WHEN r.status = 'paid' AND r.net_amount > {large} THEN r.net_amount ELSE 0 END) AS large_revenue,
             sum(if(r.status = 'refunded', r.net_amount, 0)) AS refunded_amount
      FROM recent_orders r JOIN known_customers k ON k.id = r.customer_id
      GROUP BY r.order_day, k.region, k.segment, r.channel HAVING count(r.id) > {least}
    )
    SELECT order_day, region, segment, channel, order_count, buyer_count, unit_count, paid_revenue, large_revenue,
           refunded_amount, round(paid_revenue / greatest(order_count, 1), 2) AS average_order,
           rank() OVER (PARTITION BY order_day, region ORDER BY paid_revenue DESC) AS place_in_region
    FROM daily_totals
    """.split()  # noqa: SIM905
)
_QUERIES = (
    "SELECT * FROM sales.orders_{source} WHERE id = {number}",
    "SELECT name, region FROM sales.customers_{source} WHERE id IN ({number}, {source}) LIMIT 100",
    "SELECT day, sum(revenue) AS revenue, sum(orders) AS orders FROM mart.summary_{source} "
    "WHERE day >= '2026-01-01' AND region = 'R{number}' GROUP BY day ORDER BY day",
    "SELECT c.region, c.segment, count(*) AS orders, sum(o.amount - o.discount) AS revenue, "
    "count(DISTINCT o.customer_id) AS buyers FROM sales.orders_{source} o JOIN sales.customers_{source} c "
    "ON c.id = o.customer_id WHERE o.placed_at BETWEEN '2026-01-01' AND '2026-01-31' AND o.status = 'paid' "
    "AND o.shop_id = {number} GROUP BY c.region, c.segment HAVING count(*) > 10 ORDER BY revenue DESC LIMIT 50",
)


class Traffic:
    def __init__(self, jobs: int) -> None:
        self.rng = random.Random(1)
        self.jobs = jobs
        self._time = START

    def record(self, sql: str) -> bytes:
        self._time += _STEP_MILLISECONDS
        query_id = f"{self.rng.getrandbits(32):08x}-0c5c-4fd0-a6a3-{self._time:012x}"
        return record(sql, self._time, query_id=query_id)

    def opening(self) -> list[bytes]:
        """The tables, and each job's first run."""
        statements = [f"CREATE TABLE sales.orders_{number} ({_FACT})" for number in range(_SOURCES)]
        statements += [f"CREATE TABLE sales.customers_{number} ({_DIMENSION})" for number in range(_SOURCES)]
        statements += [f"CREATE TABLE mart.summary_{number} ({_TARGET})" for number in range(self.jobs)]
        return [self.record(sql) for sql in (*statements, *map(self._job, range(self.jobs)))]

    def stream(self, count: int, job_share: float) -> Iterator[bytes]:
        rng = self.rng
        for _ in range(count):
            if rng.random() < job_share:
                yield self.record(self._job(rng.randrange(self.jobs)))
            else:
                query = rng.choice(_QUERIES)
                yield self.record(query.format(source=rng.randrange(_SOURCES), number=rng.getrandbits(24)))

    def _job(self, job: int) -> str:
        rng = self.rng
        return _JOB.format(
            job=job,
            source=job % _SOURCES,
            day=f"2026-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}",
            rate=f"0.{rng.randint(10, 99)}",
            shops=", ".join(str(rng.randrange(100, 999)) for _ in range(rng.randint(2, 6))),
            large=rng.randrange(100, 10_000),
            least=rng.randrange(2, 50),
        )


class Pipeline(NamedTuple):
    kafka: KafkaServer
    neo4j: Neo4jServer
    topic: str
    replica: Replica


@contextmanager
def pipeline(**topic_config: object) -> Iterator[Pipeline]:
    """`run` between a new Kafka and a new Neo4j, on a topic of one partition."""
    with (
        closing(KafkaServer(heap="1g", quick_start=False)) as kafka,
        closing(Neo4jServer(heap="2g", page_cache="1g", quick_start=False)) as neo4j,
    ):
        neo4j.launch()
        kafka.start()
        neo4j.wait_until_ready()
        create_topic(kafka.brokers, "audit", **topic_config)
        environment = {
            "LINEAGE_KAFKA_BROKERS": kafka.brokers,
            "LINEAGE_KAFKA_TOPIC": "audit",
            "LINEAGE_KAFKA_PROPERTY_SESSION_TIMEOUT_MS": "290000",  # it is held still while a backlog is made
            "LINEAGE_NEO4J_URI": neo4j.uri,
            "LINEAGE_NEO4J_PASSWORD": neo4j.password,
        }
        with Replica(environment) as replica:
            yield Pipeline(kafka, neo4j, "audit", replica)
