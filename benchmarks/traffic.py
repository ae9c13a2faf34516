"""Seeded audit streams: dashboards' queries, and the same jobs again and again with new literals."""

import random
from collections.abc import Iterator
from datetime import UTC, datetime

import orjson

from tests.consumer.pipeline.records import START, record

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
_CHANNEL = """
    {name}_sales AS (
      SELECT c.region, c.segment, date_trunc('month', o.placed_at) AS sales_month,
             count(DISTINCT o.customer_id) AS buyers,
             sum(o.amount - coalesce(o.discount, 0)) AS net_sales, sum(o.quantity) AS units,
             sum(CASE WHEN o.status = 'refunded' THEN o.amount ELSE 0 END) AS refunds
      FROM sales.orders_{{source}} o JOIN sales.customers_{{source}} c ON c.id = o.customer_id
      WHERE o.channel = '{name}' AND o.placed_at BETWEEN '2026-01-01' AND '2026-12-31' AND o.shop_id <> {{number}}
      GROUP BY c.region, c.segment, date_trunc('month', o.placed_at)
    )"""
_REPORT = " ".join(
    f"""
    WITH {",".join(_CHANNEL.format(name=name) for name in ("store", "web", "catalog"))}
    SELECT s.region, s.segment, s.sales_month, s.net_sales + w.net_sales + k.net_sales AS net_sales,
           (s.refunds + w.refunds + k.refunds) / (s.units + w.units + k.units) AS refunds_per_unit,
           rank() OVER (PARTITION BY s.sales_month ORDER BY w.buyers DESC) AS place
    FROM store_sales s
    JOIN web_sales w ON w.region = s.region AND w.segment = s.segment AND w.sales_month = s.sales_month
    JOIN catalog_sales k ON k.region = s.region AND k.segment = s.segment AND k.sales_month = s.sales_month
    ORDER BY 1, 2, 3 LIMIT 100
    """.split()
)
_SHAPES, _USERS = 2000, 50
_WRITES = ("INSERT", "CREATE")
_LOG_PATH = "/opt/starrocks/fe/log/fe.audit.log"


class Traffic:
    """Bare, short records on one partition. Each comes as its partition and its value."""

    partitions = 1

    def __init__(self, jobs: int) -> None:
        self.rng = random.Random(1)
        self.jobs = jobs
        self._time = START
        self._shape = 0
        self.queries = 0
        """How many records so far were queries."""

    def record(self, sql: str, partition: int | None = None) -> tuple[int, bytes]:
        return 0, self._line(sql)

    def query(self) -> str:
        return self.rng.choice(_QUERIES).format(source=self.rng.randrange(_SOURCES), number=self.rng.getrandbits(24))

    def _line(self, sql: str, **fields: object) -> bytes:
        self.queries += not sql.startswith(_WRITES)
        self._time += _STEP_MILLISECONDS
        query_id = f"{self.rng.getrandbits(32):08x}-0c5c-4fd0-a6a3-{self._time:012x}"
        return record(sql, self._time, query_id=query_id, **fields)

    def skip(self, milliseconds: int) -> None:
        self._time += milliseconds

    def opening(self) -> list[tuple[int, bytes]]:
        """The tables, and each job's first run."""
        statements = [f"CREATE TABLE sales.orders_{number} ({_FACT})" for number in range(_SOURCES)]
        statements += [f"CREATE TABLE sales.customers_{number} ({_DIMENSION})" for number in range(_SOURCES)]
        statements += [f"CREATE TABLE mart.summary_{number} ({_TARGET})" for number in range(self.jobs)]
        return [self.record(sql, 0) for sql in (*statements, *map(self._job, range(self.jobs)))]

    def stream(self, count: int, job_share: float) -> Iterator[tuple[int, bytes]]:
        rng = self.rng
        for _ in range(count):
            yield self.record(self._job(rng.randrange(self.jobs)) if rng.random() < job_share else self.query())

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


class ShippedTraffic(Traffic):
    """What a cluster sends: each frontend has a partition, and a shipper's JSON is around each record.

    The records have all of StarRocks 4.1's fields. A tenth of the queries are reports of about 2 KB, and a third
    start with a client's comment. There are 2,000 shapes of query, from 50 users.
    """

    partitions = 3

    def record(self, sql: str, partition: int | None = None) -> tuple[int, bytes]:
        rng = self.rng
        number = rng.randrange(self.partitions) if partition is None else partition
        is_query = not sql.startswith(_WRITES)
        user = f"analyst_{self._shape % _USERS}" if is_query else "etl"
        fields = {"user": user, "frontend": f"192.0.2.{number + 1}", "state": "EOF" if is_query else "OK"}
        line = self._line(sql, port=40_000 + rng.randrange(200), **fields).decode() + (
            f"|PlanCpuCost={rng.randrange(10**6)}.0|PlanMemCost=0.0|CNGroup=|QueryFEAllocatedMemory={rng.getrandbits(21)}"
            f"|SessionId=01a2ada1-bf1f-7e45-a50e-{rng.randrange(200):012x}|CustomQueryId=|TransmittedBytes=0"
            "|QuerySource=EXTERNAL|Command=MySQL.Query"
        )
        shipped = f"{datetime.fromtimestamp(self._time // 1000, UTC):%Y-%m-%dT%H:%M:%S}.{self._time % 1000:03}Z"
        return number, orjson.dumps((_vector if number == 1 else _filebeat)(line, f"fe-{number}", shipped))

    def query(self) -> str:
        rng = self.rng
        self._shape = shape = rng.randrange(_SHAPES)
        kind, source = divmod(shape, _SOURCES)
        form = (
            _REPORT if kind == 0 else _QUERIES[kind % len(_QUERIES)].replace("SELECT ", f"SELECT now() AS t{kind}, ", 1)
        )
        sql = form.format(source=source, number=rng.getrandbits(24))
        if shape % 6 == 0:
            run = f"userID: {rng.randrange(90)} queryType: native queryHash: {rng.getrandbits(256):064x}"
            return f"-- Metabase:: {run}\n{sql}"
        if shape % 6 == 3:
            run = f"Job ID: {rng.getrandbits(128):032x}, Query Hash: {rng.getrandbits(128):032x}"
            return f"/* Username: ann@example.com, query_id: {shape}, Queue: queries, {run}, Scheduled: False */ {sql}"
        return sql


def _filebeat(line: str, host: str, shipped: str) -> dict[str, object]:
    agent_id = "6f1c5f0e-52d3-4a0b-9d0b-3c1f4b7e8a21"
    return {
        "@timestamp": shipped,
        "@metadata": {"beat": "filebeat", "type": "_doc", "version": "8.15.0"},
        "log": {"offset": 123_456_789, "file": {"path": _LOG_PATH, "device_id": "2049", "inode": "1311021"}},
        "message": line,
        "input": {"type": "filestream"},
        "ecs": {"version": "8.0.0"},
        "host": {"name": host},
        "agent": {"ephemeral_id": agent_id, "id": agent_id, "name": host, "type": "filebeat", "version": "8.15.0"},
    }


def _vector(line: str, host: str, shipped: str) -> dict[str, object]:
    return {"file": _LOG_PATH, "host": host, "message": line, "source_type": "file", "timestamp": shipped}
