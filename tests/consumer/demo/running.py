"""`demo` in a process of its own."""

import os
import re
import signal
import subprocess
from contextlib import contextmanager
from types import SimpleNamespace

from tests.servers.tools import COMMAND


@contextmanager
def running_demo(folder, *flags, program=COMMAND, stop=signal.SIGINT):
    """Yields once the demo has nothing left to do but wait. It must then stop cleanly and leave no data."""
    scratch, printed = folder / "scratch", folder / "stdout"
    scratch.mkdir()
    environment = {**os.environ, "TMPDIR": str(scratch)}
    with (
        printed.open("w") as stdout,
        subprocess.Popen(
            [program, "demo", *flags], cwd=folder, env=environment, stdout=stdout, stderr=subprocess.PIPE, text=True
        ) as process,
    ):
        try:
            notes = ""
            while "Ctrl-C" not in notes:
                notes += (line := process.stderr.readline())
                assert line, notes
            output = printed.read_text()
            variables = dict(re.findall(r"^(LINEAGE_\w+)=(.*)", output, re.MULTILINE))
            yield SimpleNamespace(output=output, notes=notes, variables=variables)
        finally:
            process.send_signal(stop)
            rest = process.communicate(timeout=120)[1]
    assert process.returncode == 0, rest
    assert list(scratch.iterdir()) == []
