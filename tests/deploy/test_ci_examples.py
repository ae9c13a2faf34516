"""The shell of the GitHub and GitLab examples, run in a real repository against real Neo4j."""

import os
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.consumer.query.shop import HISTORY, play
from tests.deploy.files import ROOT
from tests.servers.tools import COMMAND


def example(name):
    return yaml.safe_load((ROOT / "deploy/ci" / name).read_text())


SCRIPTS = {
    "github": next(s["run"] for s in example("github-actions.yaml")["jobs"]["impact"]["steps"] if "shell" in s),
    "gitlab": example("gitlab-ci.yaml")["impact"]["script"][0],
}


@pytest.mark.parametrize("host", SCRIPTS)
def test_a_breaking_migration_fails_the_job_and_leaves_a_comment(host, neo4j_server, driver, tmp_path):
    play(driver, HISTORY)
    git = "git -c user.name=x -c user.email=x@example.com"
    setup = f"""{git} init -q; {git} commit -qm base --allow-empty; mkdir -p migrations/2026
        echo 'ALTER TABLE raw DROP COLUMN price' >'migrations/2026/drop price.sql'
        git add .; {git} commit -qm change"""
    subprocess.run(["bash", "-ec", setup], cwd=tmp_path, check=True)
    variables = {
        "PATH": f"{Path(COMMAND).parent}{os.pathsep}{os.environ['PATH']}",
        "BASE": "HEAD~",
        "CI_MERGE_REQUEST_DIFF_BASE_SHA": "HEAD~",
        "DATABASE": "shop",
        "LINEAGE_NEO4J_URI": neo4j_server.uri,
        "LINEAGE_NEO4J_PASSWORD": neo4j_server.password,
    }
    done = subprocess.run(["bash", "-eo", "pipefail", "-c", SCRIPTS[host]], cwd=tmp_path, env=os.environ | variables)
    comment = (tmp_path / "impact.md").read_text()
    assert (done.returncode, comment.splitlines()[0]) == (1, "### This change breaks 1 job.")
    assert "`shop.orders`" in comment
