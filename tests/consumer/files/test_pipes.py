"""Standard output that is full, short or closed, as a shell makes it."""

import os
import subprocess
import sys

import pytest

ANALYZE = f"{sys.executable} -m consumer analyze --format json"


def shell(command, folder):
    (folder / "a.sql").write_text("".join(f"CREATE TABLE t{number} (a INT);" for number in range(400)))
    environment = os.environ | {"PYTHONUNBUFFERED": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    return subprocess.run(["bash", "-c", command], cwd=folder, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (f"{ANALYZE} a.sql > /dev/full", "cannot write to standard output: No space left"),
        (f"ulimit -f 20; {ANALYZE} a.sql > out.json", "cannot write to standard output: File too large"),
        (f"{ANALYZE} a.sql >&-", "cannot write to standard output: it is closed"),
        (f"{ANALYZE} - <&-", "cannot read standard input: it is closed"),
    ],
    ids=["full", "short", "closed", "closed input"],
)
def test_a_failure_is_one_line_and_status_2(tmp_path, command, cause):
    if "/dev/full" in command and not os.path.exists("/dev/full"):
        pytest.skip("this system has no /dev/full")
    done = shell(command, tmp_path)
    [line] = done.stderr.splitlines()
    assert (done.returncode, line.startswith(f"Error: {cause}")) == (2, True), line


def test_a_reader_that_stops_early_is_no_error(tmp_path):
    done = shell(f"{ANALYZE} a.sql | head -1", tmp_path)
    assert (done.stdout, done.stderr) == ("{\n", "")
