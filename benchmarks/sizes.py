"""Very large statements: time must grow in step with the text."""

import time
from collections.abc import Callable

from benchmarks.results import Result
from lineage_core import analyze

MAX_RATIO = 2
SETUP = "CREATE TABLE s (a INT, b INT);"


def _copy(query: str) -> str:
    return f"CREATE TABLE t AS {query}"


def _columns(count: int) -> str:
    wide = ", ".join(f"w{number} INT" for number in range(count))
    items = ", ".join(f"a + w{number} AS c{number}" for number in range(count))
    return f"CREATE TABLE wide ({wide}); {_copy(f'SELECT * FROM (SELECT {items} FROM s, wide) d')}"


def _nested(depth: int) -> str:
    inner = "SELECT a AS c0 FROM s"
    for level in range(depth):
        in_expression = f"SELECT CASE WHEN b > 0 THEN abs(({inner})) END c0 FROM s"
        inner = f"SELECT c0 FROM ({inner}) d" if level % 2 else in_expression
    return _copy(inner)


def _doubling(count: int) -> str:
    step = "q{1} AS (SELECT l.c0 + r.c0 AS c0 FROM q{0} l JOIN q{0} r ON l.c0 = r.c0)"
    ctes = ", ".join(step.format(number, number + 1) for number in range(count))
    return _copy(f"WITH q0 AS (SELECT a AS c0 FROM s), {ctes} SELECT * FROM q{count}")


def _cases(characters: int) -> str:
    branch = "WHEN b BETWEEN 100000 AND 200000 THEN concat(a, 'a label for this range of values') "
    return _copy(f"SELECT CASE {branch * (characters // len(branch))} END AS c0 FROM s")


LARGE: dict[str, tuple[Callable[[int], str], int]] = {
    "characters": (_cases, 2_100_000),
    "columns": (_columns, 5000),
    "UNION branches": (lambda count: _copy(" UNION ALL ".join(["SELECT a AS c0 FROM s WHERE b = 1"] * count)), 2000),
    "IN values": (
        lambda count: _copy(f"SELECT a c0 FROM s WHERE b IN ({', '.join(['-1', '2'] * (count // 2))})"),
        50_000,
    ),
    "OR terms": (lambda count: _copy(f"SELECT a c0 FROM s WHERE {' OR '.join(['b = 1'] * count)}"), 10_000),
    "levels of nesting": (_nested, 100),
    "CTEs that each read the last twice": (_doubling, 200),
}


def run(quick: bool) -> list[Result]:
    results = []
    for name, (make, size) in LARGE.items():
        size //= 5 if quick else 1
        whole, tenth = (_milliseconds(SETUP + make(count)) for count in (size, size // 10))
        ratio, work = whole / (10 * tenth), f"{size:,} {name}, against ten times a tenth of it"
        results.append(Result(work, whole, 10 * tenth, "ms", ratio, f"at most {MAX_RATIO}", ratio <= MAX_RATIO))
    return results


def _milliseconds(script: str) -> float:
    times = []
    for _ in range(3):
        started = time.process_time()
        analyze(script)
        times.append(time.process_time() - started)
    return 1000 * min(times)
