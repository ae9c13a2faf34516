"""A server in a Java process that cannot outlive the Python process that started it."""

import functools
import os
import random
import re
import shutil
import socket
import subprocess
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar, Self

from consumer.demo import jars
from consumer.errors import UserError

HOST = "127.0.0.1"

_OLDEST_JAVA = 17
_START_SECONDS = 240
# Below the range that clients draw from, so none can take the port of a server that is restarting.
_PORTS = range(15000, 32000)
_QUICK_START = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")
# Its input ends when we do, even by kill -9.
_WATCHDOG = 'read -r line; kill -9 "$1"'


def free_port() -> int:
    while True:
        port = random.SystemRandom().choice(_PORTS)
        with socket.socket() as probe:
            try:
                probe.bind((HOST, port))
            except OSError:
                continue
        return port


@functools.cache
def find_java() -> str:
    if os.name != "posix":
        raise jars.MissingToolError("The servers cannot be started on Windows outside WSL")
    home = os.environ.get("JAVA_HOME")
    java = (shutil.which("java", path=Path(home, "bin")) if home else None) or shutil.which("java")
    if java is None:
        raise jars.MissingToolError("Java is not on the PATH")
    banner = subprocess.run([java, "-version"], capture_output=True, text=True).stderr
    version = re.search(r'version "(?:1\.)?(\d+)', banner)
    if version is None:
        raise jars.MissingToolError(f"{java} does not run")
    if int(version[1]) < _OLDEST_JAVA:
        raise jars.MissingToolError(f"{java} is Java {version[1]}")
    return java


def write_properties(path: Path, properties: Mapping[str, object]) -> None:
    path.write_text("".join(f"{name}={value}\n" for name, value in properties.items()), encoding="utf-8")


class JavaServer(ABC):
    """Ports and data last until `close`, so `kill` and then `start` is a restart.

    `quick_start` trades top speed for start-up time; benchmarks turn it off.
    """

    name: ClassVar[str]
    artifacts: ClassVar[tuple[str, ...]]

    def __init__(self, heap: str, quick_start: bool) -> None:
        self._java = [find_java(), f"-Xmx{heap}", "-XX:-UsePerfData", *(_QUICK_START if quick_start else ())]
        self._scratch = tempfile.TemporaryDirectory(prefix=f"starrocks-lineage-{self.name.lower()}-")
        self._running: tuple[subprocess.Popen[bytes], subprocess.Popen[bytes]] | None = None
        self.folder = Path(self._scratch.name)
        self.log = self.folder / "output.log"

    @abstractmethod
    def _prepare(self) -> list[str]:
        """Write what the server needs into its folder, and return Java's arguments."""

    @abstractmethod
    def _answers(self) -> bool:
        """Whether a client can use the server now."""

    def __enter__(self) -> Self:
        try:
            return self.start()
        except BaseException:
            self.close()
            raise

    def __exit__(self, *exception: object) -> None:
        self.close()

    def start(self) -> Self:
        self.launch()
        self.wait_until_ready()
        return self

    def launch(self) -> None:
        """Start without waiting, so that two servers can come up side by side."""
        if self._running:
            return
        command = self._command(*self._prepare())
        with self.log.open("ab") as log:
            # Sessions of their own keep the terminal's Ctrl-C from reaching them before we are ready.
            server = subprocess.Popen(
                command, cwd=self.folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )
            watchdog = subprocess.Popen(
                ["/bin/sh", "-c", _WATCHDOG, "watchdog", str(server.pid)],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self._running = server, watchdog

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while not self._answers():
            self.require_alive()
            if time.monotonic() > deadline:
                raise self._failure(f"did not start in {_START_SECONDS} seconds")
            time.sleep(0.2)

    def require_alive(self) -> None:
        if self._running is None or self._running[0].poll() is not None:
            raise self._failure("has stopped")

    def kill(self) -> None:
        """Stop as a crash would."""
        if self._running:
            for process in self._running:
                process.kill()
                process.communicate()
        self._running = None

    def close(self) -> None:
        """Stop and delete the data."""
        self.kill()
        self._scratch.cleanup()

    def _command(self, *arguments: str) -> list[str]:
        classes = jars.fetch(self.artifacts) / "*"
        return [*self._java, f"-Djava.io.tmpdir={self.folder}", "-cp", str(classes), *arguments]

    def _failure(self, what: str) -> UserError:
        ending = self.log.read_text(errors="replace").splitlines()[-20:]
        return UserError("\n".join([f"{self.name} {what}. Its output ends:", *ending]))
