"""Large files: the memory of `analyze` must not follow their size."""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.results import Result

MAX_RATIO = 2
_START = 1_767_607_200_000
# A child's peak starts from its parent's size, so a small process of its own starts each one.
_MEASURE = """
import resource, subprocess, sys
assert subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode in (0, 1)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def _inserts(rows: int) -> Callable[[int], Iterator[str]]:
    statement = "INSERT INTO t VALUES " + ", ".join(f"({row}, 'a short text')" for row in range(rows)) + ";\n"
    return lambda size: (statement for _ in range(size // len(statement)))


def _array(indent: int | None) -> Callable[[int], Iterator[str]]:
    def row(number: int) -> str:
        sql = "INSERT INTO t (x) SELECT a FROM s" if number % 50 == 0 else f"SELECT a FROM s WHERE b = {number}"
        state = "OK" if number % 50 == 0 else "EOF"
        fields = {"queryId": f"{number:032x}", "timestamp": _START + number, "db": "db", "state": state, "stmt": sql}
        return json.dumps(fields, indent=indent).replace("\n", "\n    ")

    def rows(size: int) -> Iterator[str]:
        gap = "\n    " if indent else ""
        yield f"[{gap}{row(0)}"
        yield from (f",{gap}{row(number)}" for number in range(1, size // len(row(1))))
        yield "]"

    return rows


def _stray_lines(size: int) -> Iterator[str]:
    yield f"2026-01-05 10:00:00.000Z [query] |Timestamp={_START}|Db=db|State=OK|Stmt=DROP TABLE t|Digest=\n"
    yield from ("a line of something else\n" for _ in range(size // 25))


FILES = {
    "a script of short INSERTs": _inserts(10),
    "a script of INSERTs with 10,000 rows": _inserts(10_000),
    "a JSON array on one line": _array(None),
    "an indented JSON array": _array(4),
    "a record and stray lines": _stray_lines,
}


def run(quick: bool) -> list[Result]:
    size = 3_000_000 if quick else 30_000_000
    results = []
    for name, write in FILES.items():
        whole, tenth = (_peak_megabytes(write(count)) for count in (size, size // 10))
        work = f"Memory of `analyze`, {size // 1_000_000} MB of {name}, against a tenth of it"
        results.append(Result(work, whole, tenth, "MB", whole / tenth, f"under {MAX_RATIO}", whole < MAX_RATIO * tenth))
    return results


def _peak_megabytes(parts: Iterator[str]) -> float:
    with TemporaryDirectory() as folder:
        path = Path(folder, "input")
        with path.open("w") as file:
            file.writelines(parts)
        peak = subprocess.check_output(
            [sys.executable, "-c", _MEASURE, sys.executable, "-m", "consumer", "analyze", path]
        )
    return int(peak) / (2**20 if sys.platform == "darwin" else 2**10)
