import re

from consumer.runtime import metrics
from tests.deploy.files import ROOT, alerts, dashboard_queries, output_of, read_yaml

NAMES = {rule["alert"] for rule in alerts()}


def test_promtool_accepts_the_rules():
    assert f"{len(NAMES)} rules found" in output_of("promtool", "check", "rules", "prometheus/alerts.yaml")


def test_the_rules_pass_their_unit_tests():
    assert "SUCCESS" in output_of("promtool", "test", "rules", "prometheus/alerts.test.yaml")


def test_each_alert_is_tested_firing_and_quiet():
    checks = [check for test in read_yaml("prometheus/alerts.test.yaml")["tests"] for check in test["alert_rule_test"]]
    assert {check["alertname"] for check in checks if check["exp_alerts"]} == NAMES
    assert {check["alertname"] for check in checks if not check["exp_alerts"]} == NAMES


def test_each_alert_links_to_its_own_runbook_entry():
    assert set(re.findall(r"^### (Lineage\w+)$", (ROOT / "docs/runbook.md").read_text(), re.MULTILINE)) == NAMES
    for rule in alerts():
        assert rule["annotations"]["runbook"] == f"docs/runbook.md#{rule['alert'].lower()}"


def test_alerts_and_panels_name_only_metrics_that_exist():
    suffixes = {"counter": ["_total"], "gauge": [""], "histogram": ["_bucket", "_sum", "_count"]}
    families = [*metrics.RUN.collect(), *metrics.SIFT.collect()]
    declared = {family.name + suffix for family in families for suffix in suffixes[family.type]}
    expressions = [rule["expr"] for rule in alerts()] + [query for _, query in dashboard_queries()]
    used = set(re.findall(rf"{metrics.PREFIX}_\w+", " ".join(expressions)))
    assert used and not used - declared
