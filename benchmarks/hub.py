"""A table that many jobs read, each with SQL of its own, and the changes that people make to such a table."""

import random
import re
from collections.abc import Iterator
from itertools import count, islice

from benchmarks import statements
from tests.simulator.schedule import DAY, START
from tests.simulator.simulation import Sent

_COLUMNS = statements.TABLES["shop"]
_VIEW = f"VIEW hub.valid AS SELECT {', '.join(_COLUMNS)} FROM hub.shop WHERE shop_quantity > 0"
_TABLE = re.compile(rf"\b({'|'.join(statements.TABLES)})\b")

CHANGES = {
    "Drop a column that a third of the jobs use": "ALTER TABLE hub.shop DROP COLUMN shop_tax",
    "Rename it": "ALTER TABLE hub.shop RENAME COLUMN shop_tax TO shop_vat",
    "Retype it": "ALTER TABLE hub.shop MODIFY COLUMN shop_tax DECIMAL(18, 4)",
    "Add a column": "ALTER TABLE hub.shop ADD COLUMN shop_tip DECIMAL(12, 2)",
    "Drop the table": "DROP TABLE hub.shop",
    "Redefine a view that a tenth of the jobs read": f"CREATE OR REPLACE {_VIEW} AND shop_profit IS NOT NULL",
}


def log(jobs: int) -> Iterator[Sent]:
    """Yield the schema, and three nights of the jobs.

    A third of them drop their table and make it again, and the others overwrite theirs by position.
    """
    numbers = count(1)

    def sent(sql: str, day: int) -> Sent:
        number = next(numbers)
        return Sent(number, START + day * DAY + 1000 * number, 100, "etl", 1, sql, None, None, None, None, 10**8)

    for table, columns in statements.TABLES.items():
        schema = ", ".join(f"{column} {_type(table, column)}" for column in columns)
        yield sent(f"CREATE TABLE hub.{table} ({schema}) DUPLICATE KEY ({columns[0]})", 0)
    yield sent(f"CREATE {_VIEW}", 0)
    queries = list(islice(_queries(), jobs))
    for day in range(3):
        for job, query in enumerate(queries):
            if day and job % 3:
                yield sent(f"INSERT OVERWRITE hub.report{job} {query}", day)
            else:
                yield sent(f"DROP TABLE IF EXISTS hub.report{job}", day)
                yield sent(f"CREATE TABLE hub.report{job} AS {query}", day)


def _type(table: str, column: str) -> str:
    return "BIGINT" if column.endswith("_key") else "DECIMAL(12, 2)" if table in statements.FACTS else "VARCHAR(40)"


def _queries() -> Iterator[str]:
    """Yield reports that read the table, a tenth through its view. One query in fifty takes its columns by `*`."""
    reports = (statements.report(shape, random.Random(shape)) for shape in count())
    for number, report in enumerate(_TABLE.sub(r"hub.\1", one) for one in reports if "FROM shop," in one):
        if number % 50 == 1:
            yield f"SELECT * FROM hub.shop WHERE {_COLUMNS[number // 50 % len(_COLUMNS)]} > 0"
        else:
            yield report if number % 10 else report.replace("hub.shop,", "hub.valid,")
