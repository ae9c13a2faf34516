"""Questions on 100,000 tables: two against an earlier release, and then all, by every door, against a small graph.

The small graph is one simulated company. The large one has that company too, and questions about one table name its.
"""

import json
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks import bulk, warehouse
from benchmarks.doors import Doors, opened, seconds
from benchmarks.programs import OURS, RELEASE, release
from benchmarks.results import Result, speed_up
from lineage_core.model.options import DAY, HOUR
from tests.consumer.query.profiler import recipes
from tests.simulator.logs import write_log
from tests.simulator.simulation import Simulation

MIN_SPEED_UP = 4
MAX_SECONDS = 2
MAX_UPKEEP_SECONDS = 60
MAX_GROWTH = 1.5
MAX_MEGABYTES = 500

_ANNOTATIONS = """
owners = {"chain1*" = ["one"], "shop0.*" = ["other"]}
tags.pii = {columns = ["shop0.raw_*.phone", "shop0.raw_*.email"], clear_in = ["shop0.raw_*"]}
"""
_WITHOUT_COMMAND = ("search", "describe")


def run(quick: bool) -> Iterator[Result]:
    tables = 2_000 if quick else 100_000
    with warehouse.server() as large, large.driver() as driver:
        bulk.build(driver, tables, release())
        with opened(release(), large.uri, large.password) as doors:
            theirs = _whole_graph_times(doors, tables, slow_rounds=1)
        bulk.to_this_format(driver)
        with opened(OURS, large.uri, large.password) as doors:
            for work, ours in _whole_graph_times(doors, tables, slow_rounds=2).items():
                yield speed_up(f"{work} on {tables:,} tables, against {RELEASE}", ours, theirs[work], MIN_SPEED_UP)
            with warehouse.server() as small, opened(OURS, small.uri, small.password) as peer:
                yield from every_door(doors, peer)


def _whole_graph_times(doors: Doors, tables: int, slow_rounds: int) -> dict[str, float]:
    def ask(question: str, counts: Callable[[Any], object], expected: object) -> None:
        if (found := counts(json.loads(doors.command(question, {})))) != expected:
            raise AssertionError(f"`{question}` counted {found}, and not {expected}")

    unused = ("unused", lambda found: (found["table_count"], found["column_count"]), (tables // 10, tables * 9 // 10))
    status = ("status", lambda found: len(found["failing"]), tables // bulk.CHAIN // 100)
    return {
        "`unused`": seconds(ask, unused, slow_rounds),
        "`status`": seconds(ask, status, 3),
        "`status` over HTTP": seconds(doors.route, ("status", {}), 5),
    }


def every_door(large: Doors, small: Doors) -> Iterator[Result]:
    """Add the company to both graphs, and ask each of them everything."""

    def timed(
        work: str, door: Callable[..., object], *arguments: object, rounds: int = 1, most: int = MAX_SECONDS
    ) -> Result:
        ours, peer = (seconds(door, (doors, *arguments), rounds) for doors in (large, small))
        return Result(work, ours, peer, "s", ours / peer, f"under {most} s", ours < most)

    simulation = Simulation(seed=1)
    with TemporaryDirectory() as folder:
        log, rules = Path(folder, "fe.audit.log"), Path(folder, "rules.toml")
        for end in (bulk.NOW - 10 * DAY, bulk.NOW + 12 * HOUR):  # the first part only warms Java
            write_log(log, simulation.run_until(end))
            ingested = timed("`ingest` of ten days' log", Doors.run, "ingest", "--track-queries", str(log))
        yield ingested._replace(target=f"at most {MAX_GROWTH}", met=ingested.ratio <= MAX_GROWTH)
        rules.write_text(_ANNOTATIONS)
        yield timed("`annotate`", Doors.run, "annotate", str(rules), most=MAX_UPKEEP_SECONDS)
    first, *_, last = simulation.domains[0].readable
    for title, parameters in _questions(first, last).items():
        question = title.split()[0]
        yield timed(f"`{title}`, route", Doors.route, question, parameters, rounds=2)
        yield timed(f"`{title}`, tool", Doors.tool, question, parameters)
        if question not in _WITHOUT_COMMAND:
            yield timed(f"`{title}`, command", Doors.command, question, parameters)
    yield timed("The explorer's first screen", Doors.first_screen, rounds=2)
    yield timed("The explorer's screen for a table", Doors.table_screen, last, rounds=2)
    names = {"table": first, "column": f"{first}.phone", "target": f"{last}.phone"}
    since = datetime.fromtimestamp(bulk.NOW / 1000 + 60, UTC)  # only the company's jobs have run since
    given = {key: f"default_catalog.{name}" for key, name in names.items()} | {"since": since}
    rows = [
        timed(f"The slowest recipe: {title}", Doors.cypher, one, given, rounds=2) for title, one in recipes().items()
    ]
    yield max(rows, key=lambda row: row.ours)
    ours, peer = large.peak_megabytes(), small.peak_megabytes()
    yield Result(
        "Peak memory of `serve`", ours, peer, "MB", ours / peer, f"under {MAX_MEGABYTES}", ours < MAX_MEGABYTES
    )
    yield timed("`export --since`", Doors.run, "export", f"--since={since.isoformat()}", most=MAX_UPKEEP_SECONDS)
    yield timed("`prune`", Doors.run, "prune", "--older-than=30d", most=MAX_UPKEEP_SECONDS)


def _questions(first: str, last: str) -> dict[str, dict[str, Any]]:
    """Return the parameters of each question, by a title that starts with its name."""
    return {
        "search ord": {"q": "ord"},
        "search 订单": {"q": "订单"},
        "describe": {"name": last},
        "trace": {"name": first},
        "trace --as-of": {"name": first, "as_of": "2d"},
        "impact": {"sql": f"ALTER TABLE {first} DROP COLUMN tax"},
        "unused": {},
        "status": {},
        "changes": {},
        "changes --upstream": {"name": last, "upstream": True},
        "incident": {"name": first, "from": "2d", "to": "36h"},
        "spread": {"tag": "pii"},
        "top": {},
        "top --by queries": {"by": "queries"},
        "top --by downstream": {"by": "downstream"},
    }
