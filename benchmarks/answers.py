"""The memory that `unused` and `status` take on 100,000 tables with a million columns."""

import json
import os
import subprocess
import sys
import time

from benchmarks import bulk, warehouse
from benchmarks.results import Result
from consumer.settings import Settings
from lineage_core.model.options import DAY

MAX_MEGABYTES = 500
_WATCHED = """MATCH (state:LineageState) SET state.newest_time = $now
    MERGE (queries:LineageQueries {id: 'queries'}) SET queries.watched = [$start, $now]"""


def run(quick: bool) -> list[Result]:
    tables = 2_000 if quick else 100_000
    with warehouse.server() as settings, warehouse.writer(settings) as (_, driver):
        bulk.add_tables(driver, 0, tables)
        driver.execute_query(_WATCHED, now=bulk.NOW, start=bulk.NOW - 90 * DAY)
        return measure(settings, tables)


def measure(settings: Settings, tables: int) -> list[Result]:
    unused, first = _ask(settings, "unused", tables)
    status, second = _ask(settings, "status", tables)
    found = (unused["table_count"], unused["column_count"], len(status["failing"]))
    if found != (tables // 10, tables * 9 // 10, tables // bulk.CHAIN // 100):
        raise AssertionError(f"wrong numbers of unused tables, unused columns and failing jobs: {found}")
    return [first, second]


def _ask(settings: Settings, command: str, tables: int) -> tuple[dict, Result]:
    """In a process of its own, so that the peak is the command's."""
    password = settings.neo4j_password.get_secret_value() if settings.neo4j_password else ""
    variables = {"LINEAGE_NEO4J_URI": settings.neo4j_uri, "LINEAGE_NEO4J_PASSWORD": password}
    began = time.perf_counter()
    arguments = [sys.executable, "-m", "consumer", command, "--format=json"]
    with subprocess.Popen(arguments, env=os.environ | variables, stdout=subprocess.PIPE) as process:
        answer = json.load(process.stdout)
        megabytes = os.wait4(process.pid, 0)[2].ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    work = f"Peak memory of `{command}` on {tables:,} tables ({time.perf_counter() - began:.0f} s), against the limit"
    is_met = megabytes < MAX_MEGABYTES
    return answer, Result(work, megabytes, MAX_MEGABYTES, "MB", megabytes / MAX_MEGABYTES, "under 1", is_met)
