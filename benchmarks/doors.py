"""The ways to ask a question: a command, an HTTP route, an MCP tool and the explorer."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import neo4j
import requests

from benchmarks.programs import Program

_POSITIONAL = ("name", "tag")
_GLANCE = {"limit": 5}


class Doors:
    """One program on one graph. Each method asks once, and raises an error if there is no answer."""

    def __init__(self, program: Program, uri: str, password: str, url: str, pid: int) -> None:
        self._program, self._neo4j, self._url, self._pid = program, (uri, password), url, pid

    def run(self, *arguments: str) -> str:
        return self._program.run(list(arguments), *self._neo4j)[1]

    def command(self, question: str, parameters: Mapping[str, Any]) -> str:
        words = [
            value if name in _POSITIONAL else f"--{name}" if value is True else f"--{name.replace('_', '-')}={value}"
            for name, value in parameters.items()
        ]
        return self.run(question, *words, "--format=json")

    def route(self, question: str, parameters: Mapping[str, Any]) -> Any:
        if question == "impact":
            return self._request("POST", "/api/v1/impact", json=parameters)
        return self._request("GET", f"/api/v1/{question}", params=parameters)

    def tool(self, question: str, parameters: Mapping[str, Any]) -> None:
        call = {
            "jsonrpc": "2.0",
            "id": 1,
            "method": "tools/call",
            "params": {"name": question, "arguments": parameters},
        }
        result = self._request("POST", "/mcp", json=call, headers={"Accept": "application/json"})["result"]
        if result.get("isError"):
            raise AssertionError(result)

    def cypher(self, query: str, parameters: dict[str, Any]) -> None:
        uri, password = self._neo4j
        with neo4j.GraphDatabase.driver(uri, auth=("neo4j", password), notifications_min_severity="OFF") as driver:
            driver.execute_query(query, parameters)

    def first_screen(self) -> None:
        """Ask as the explorer does when it opens."""
        self._request("GET", "/page/state")
        glances = [("top", {"by": "queries", **_GLANCE}), ("changes", _GLANCE), ("status", _GLANCE)]
        with ThreadPoolExecutor(len(glances)) as pool:
            list(pool.map(self.route, *zip(*glances, strict=True)))

    def table_screen(self, name: str) -> None:
        """Ask as the explorer does for one table."""
        described = self.route("describe", {"name": name})
        neighbours = [one["id"] for one in described["comes_from"] + described["feeds"]]
        self._request("POST", "/page/picture", json={"tables": [f"default_catalog.{name}", *neighbours]})
        self.route("status", {"name": name})

    def peak_megabytes(self) -> float:
        """Return the most memory that `serve` has held. Linux only."""
        return int(Path(f"/proc/{self._pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1000

    def _request(self, method: str, path: str, **options: Any) -> Any:
        with requests.Session() as session:
            session.trust_env = False
            response = session.request(method, self._url + path, **options)
        if not response.ok:
            raise AssertionError(response.text)
        return response.json()


@contextmanager
def opened(program: Program, uri: str, password: str) -> Iterator[Doors]:
    with program.serving(uri, password) as (url, pid):
        yield Doors(program, uri, password, url, pid)


def seconds(work: Callable[..., object], arguments: Sequence[object], rounds: int) -> float:
    """Return the shortest of some rounds. In the first, Neo4j plans the queries."""
    times = []
    for _ in range(rounds):
        started = time.perf_counter()
        work(*arguments)
        times.append(time.perf_counter() - started)
    return min(times)
