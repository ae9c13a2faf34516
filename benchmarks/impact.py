"""`impact` on a table that 1,000 jobs read, against an earlier release. Each has made its own graph of one log."""

import json
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import hub, warehouse
from benchmarks.programs import OURS, RELEASE, release
from benchmarks.results import Result, speed_up
from tests.simulator.logs import write_log

MIN_SPEED_UP = 2
_ROUNDS = 2


def run(quick: bool) -> Iterator[Result]:
    jobs = 50 if quick else 1000
    with TemporaryDirectory() as folder, warehouse.server() as first, warehouse.server() as second:
        log = write_log(Path(folder, "fe.audit.log"), hub.log(jobs))
        sides = ((OURS, first), (release(), second))
        for program, server in sides:
            program.run(["ingest", log], server.uri, server.password)
        for title, sql in hub.CHANGES.items():
            arguments = ["impact", "--format=json", f"--sql={sql}"]
            rounds = [
                [program.run(arguments, server.uri, server.password) for program, server in sides]
                for _ in range(_ROUNDS)
            ]
            (ours, answer), (theirs, their_answer) = map(min, zip(*rounds, strict=True))
            if _broken(answer) != _broken(their_answer):
                raise AssertionError(f"the two disagree on what {sql} breaks")
            yield speed_up(f"`impact`, {jobs:,} jobs, against {RELEASE}: {title}", ours, theirs, MIN_SPEED_UP)


def _broken(answer: str) -> set[str]:
    return {job["job"] for job in json.loads(answer)["breaks"]}
