"""Two real installs, each tried outside the checkout. They need the package index: `make check-install` runs them."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.consumer.demo.running import running_demo
from tests.deploy.files import ROOT


def shell(command, folder, **variables):
    environment = {**os.environ, "PIP_DISABLE_PIP_VERSION_CHECK": "1", **variables}
    done = subprocess.run(command, shell=True, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
    return done.stdout


@pytest.fixture(scope="module")
def from_wheel(tmp_path_factory):
    """The Dockerfile's first stage, line by line, with a temporary folder for /opt/lineage."""
    source, target = tmp_path_factory.mktemp("src"), tmp_path_factory.mktemp("lineage")
    stage = (ROOT / "Dockerfile").read_text().split("FROM ")[1]
    for verb, rest in re.findall(r"^(COPY|RUN) (.*)", stage, re.MULTILINE):
        if verb == "RUN":
            shell(re.sub(r"^python\b", sys.executable, rest).replace("/opt/lineage", str(target)), source)
            continue
        *names, destination = rest.split()
        for name in names:
            (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, source / destination)
    shutil.rmtree(source)
    return target / "bin"


@pytest.fixture(scope="module")
def from_git(tmp_path_factory):
    """What is committed, with the newest dependencies that it allows."""
    target = tmp_path_factory.mktemp("lineage")
    shell(f"{sys.executable} -m venv . && bin/pip install git+{ROOT.as_uri()}", target)
    return target / "bin"


@pytest.fixture(params=["from_wheel", "from_git"])
def program(request):
    return request.getfixturevalue(request.param) / "starrocks-lineage"


def test_the_image_holds_exactly_the_pinned_packages(from_wheel, tmp_path):
    listing = "from importlib.metadata import distributions as d; print(*(f'{p.name}=={p.version}' for p in d()))"
    installed = shell(f'{from_wheel}/python -c "{listing}"', tmp_path).split()
    pins = (ROOT / "constraints.txt").read_text().split()
    assert {pin for pin in installed if not pin.startswith("starrocks-lineage==")} == set(pins), "run make constraints"


def test_analyze(program, tmp_path):
    (tmp_path / "etl.sql").write_text("CREATE TABLE s (a INT); CREATE TABLE t AS SELECT a + 1 AS x FROM s")
    (edge,) = json.loads(shell(f"{program} analyze etl.sql --database db --format json", tmp_path))["column_edges"]
    assert (edge["source"], edge["target"]) == ("default_catalog.db.s.a", "default_catalog.db.t.x")


def test_a_page_is_written(program, tmp_path):
    (tmp_path / "etl.sql").write_text("CREATE TABLE s (a INT); CREATE TABLE t AS SELECT a FROM s")
    shell(f"{program} analyze etl.sql --database db --format html --output page.html", tmp_path)
    page = (tmp_path / "page.html").read_text()
    assert all(
        text in page for text in ("default_catalog.db.t.a", "var dagre=", "Copyright (c) 2012-2014 Chris Pettitt")
    )


def test_a_plain_install_is_small(from_git):
    """Without pip and setuptools, which the virtual environment brings."""
    (packages,) = from_git.parent.glob("lib/*/site-packages")
    own = [top for top in packages.iterdir() if not top.name.startswith(("pip", "setuptools", "pkg_resources"))]
    assert sum(path.stat().st_size for top in own for path in (top, *top.rglob("*")) if path.is_file()) < 120_000_000


@pytest.mark.usefixtures("launcher")
def test_the_demo_runs_from_the_wheel(from_wheel, tmp_path):
    with running_demo(tmp_path, program=from_wheel / "starrocks-lineage") as demo:
        assert "mart.daily_revenue" in demo.output
    assert "daily_revenue" in (tmp_path / "lineage-demo.html").read_text()
