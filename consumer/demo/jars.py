"""The servers' jars, fetched once with Maven into the user's cache folder."""

import hashlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from platformdirs import user_cache_path

from consumer.errors import UserError

KAFKA_VERSION = "4.4.0"
NEO4J_VERSION = "5.26.30"

KAFKA = (f"org.apache.kafka:kafka_2.13:{KAFKA_VERSION}", "org.slf4j:slf4j-simple:1.7.36")
NEO4J = (f"org.neo4j:neo4j:{NEO4J_VERSION}",)

_COPY_GOAL = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
_POM = """<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>local</groupId><artifactId>server</artifactId><version>1</version><packaging>pom</packaging>
  <dependencies>{}</dependencies>
</project>"""
_DEPENDENCY = "<dependency><groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version></dependency>"


class MissingToolError(UserError):
    """Java or Maven is not there, or is too old."""

    def __init__(self, fault: str) -> None:
        super().__init__(
            f"{fault}. The demo's servers need Java 17 or later and Maven. "
            "`starrocks-lineage analyze FILE` shows lineage with no server."
        )


def folder_of(artifacts: tuple[str, ...]) -> Path:
    _, name, version = artifacts[0].split(":")
    digest = hashlib.sha256(" ".join(artifacts).encode()).hexdigest()[:8]
    return user_cache_path("starrocks-lineage") / f"{name}-{version}-{digest}"


def fetch(artifacts: tuple[str, ...]) -> Path:
    """Return the folder that holds the artifacts and all they need, downloading them if it is not there.

    The folder appears whole or not at all, so an interrupted download leaves nothing to trip over.
    """
    import fcntl  # not on Windows, where the rest of this module must still import

    folder = folder_of(artifacts)
    if folder.is_dir():
        return folder
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        # One lock for all artifacts: two Mavens can corrupt the local repository they share.
        with (folder.parent / "fetch.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not folder.is_dir():
                _download(artifacts, folder)
    except OSError as error:
        raise UserError(f"cannot write to the cache folder {folder.parent}: {error.strerror}") from None
    return folder


def _download(artifacts: tuple[str, ...], folder: Path) -> None:
    maven = shutil.which("mvn")
    if maven is None:
        raise MissingToolError("Maven (mvn) is not on the PATH")
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        dependencies = "".join(_DEPENDENCY.format(*artifact.split(":")) for artifact in artifacts)
        Path(scratch, "pom.xml").write_text(_POM.format(dependencies))
        command = [maven, "--batch-mode", "--quiet", _COPY_GOAL, "-DincludeScope=runtime", "-DoutputDirectory=jars"]
        done = subprocess.run(command, cwd=scratch, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        if done.returncode:
            said = (done.stdout + done.stderr).strip().splitlines() or ["it printed nothing"]
            reason = next((line for line in said if "ERROR" in line), said[0])
            raise UserError(f"Maven could not fetch {artifacts[0]}: {reason}")
        os.rename(Path(scratch, "jars"), folder)
