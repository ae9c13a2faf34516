"""The deployment files, and the programs that read them."""

import json
import subprocess
from pathlib import Path

import yaml

from tests.servers.tools import require_tool

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"


def read_yaml(name):
    return yaml.safe_load((DEPLOY / name).read_text())


def output_of(program, *arguments):
    done = subprocess.run([require_tool(program), *arguments], cwd=DEPLOY, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def alerts():
    return [rule for group in read_yaml("prometheus/alerts.yaml")["groups"] for rule in group["rules"]]


def dashboard():
    return json.loads((DEPLOY / "grafana/dashboard.json").read_text())


def dashboard_queries():
    return [(panel["title"], target["expr"]) for panel in dashboard()["panels"] for target in panel.get("targets", ())]
