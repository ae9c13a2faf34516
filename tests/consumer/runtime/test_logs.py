import json
import logging
import subprocess
import sys

import pytest

from consumer.runtime import logs
from consumer.settings.service import ServiceSettings

log = logging.getLogger("consumer.example")


@pytest.fixture(autouse=True)
def _restore_logging(monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    level = logging.root.level
    yield
    logging.root.setLevel(level)
    logging.captureWarnings(False)


def test_text_is_one_line_without_credentials_or_escape_codes(capsys):
    logs.configure(ServiceSettings())
    log.warning("Cannot read %s", "s3://ann:hunter2@lake/\x1b[2J表\nx")
    assert capsys.readouterr().err.endswith("Z WARNING Cannot read s3://***@lake/\\x1b[2J表\\nx\n")


def test_json_holds_the_exception_without_credentials(capsys):
    logs.configure(ServiceSettings(log_format="json"))
    log.error("Failed", exc_info=ValueError('"password" = "hunter2"'))
    entry = json.loads(capsys.readouterr().err)
    assert (entry["level"], entry["message"]) == ("error", "Failed")
    assert entry["exception"] == 'ValueError: "password" = "***"'


def test_a_flood_is_cut_short_and_counted(capsys):
    logs.configure(ServiceSettings())
    moments = [0] * 1000 + [logs.WINDOW_SECONDS]
    logging.root.handlers[0].filters = [logs.FloodGate(iter(moments).__next__)]
    for number in range(len(moments)):
        log.warning("Record %d", number)
    lines = capsys.readouterr().err.splitlines()
    assert len(lines) == logs.BURST + 1
    assert lines[-1].endswith("Record 1000 (995 more like this were left out)")


def test_laying_out_a_picture_logs_nothing():
    """In a process of its own, since the library remembers the level that it first saw."""
    program = """
from consumer.render.formats import render
from consumer.runtime import logs
from consumer.settings import Settings
from lineage_core import analyze
logs.configure(Settings())
render(analyze("CREATE TABLE t AS SELECT a FROM s").to_dict(), "html")"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
