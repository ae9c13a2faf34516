"""What a test does when a program it needs is not installed."""

import os
import shutil
import sys
from pathlib import Path

import pytest

COMMAND = str(Path(sys.executable).with_name("starrocks-lineage"))


def unavailable(reason):
    """Skip on a newcomer's machine. CI installs everything, so there a skip would hide a fault."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def require_tool(name):
    return shutil.which(name) or unavailable(f"{name} is not installed")
