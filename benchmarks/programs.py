"""This checkout and an earlier release, each run as a user runs it."""

import atexit
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

RELEASE = "bd9fa51"
_ROOT = Path(__file__).parent.parent


class Program(NamedTuple):
    folder: Path
    """Python is started here, and so imports this program."""

    def environment(self, uri: str, password: str) -> dict[str, str]:
        """Return the variables that point it at a Neo4j, and let it keep compiled modules as an installed one does."""
        kept = {name: value for name, value in os.environ.items() if not name.startswith(("LINEAGE_", "PYTHON"))}
        own = {"LINEAGE_NEO4J_URI": uri, "LINEAGE_NEO4J_PASSWORD": password}
        return kept | own | {"PYTHONPYCACHEPREFIX": str(_scratch() / "compiled")}

    def run(self, arguments: list[str], uri: str, password: str) -> tuple[float, str]:
        """Run a command, and return the seconds from its start to its end, and what it printed."""
        command, environment = [sys.executable, "-m", "consumer", *arguments], self.environment(uri, password)
        started = time.perf_counter()
        done = subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, text=True)
        if done.returncode not in (0, 1) or "Traceback" in done.stderr:
            raise AssertionError(done.stderr)
        return time.perf_counter() - started, done.stdout

    @contextmanager
    def serving(self, uri: str, password: str) -> Iterator[tuple[str, int]]:
        """Run `serve`, and give its address and the id of its process."""
        command = [sys.executable, "-m", "consumer", "serve", "--serve-port=0", "--serve-query-seconds=600"]
        environment = self.environment(uri, password)
        with subprocess.Popen(command, cwd=self.folder, env=environment, stdout=subprocess.PIPE, text=True) as process:
            try:
                yield process.stdout.readline().split()[-1], process.pid
            finally:
                process.terminate()


OURS = Program(_ROOT)


@cache
def release() -> Program:
    """Take the release from git's history, and install it with its own dependencies."""
    source, installed = _scratch() / "source", _scratch() / "release"
    source.mkdir()
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=_ROOT)
    subprocess.run(["tar", "-x"], input=archive, cwd=source, check=True)
    install = ["install", "--quiet", "--no-compile", "--target", str(installed), "--constraint", "constraints.txt", "."]
    subprocess.run([sys.executable, "-m", "pip", *install], cwd=source, check=True)
    return Program(installed)


@cache
def _scratch() -> Path:
    folder = mkdtemp()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)
