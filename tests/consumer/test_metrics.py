"""docs/metrics.md says what consumer/runtime/metrics.py declares."""

import re
from pathlib import Path

from prometheus_client import Counter
from prometheus_client.metrics import MetricWrapperBase

from consumer.runtime import metrics

PAGE = (Path(__file__).parents[2] / "docs" / "metrics.md").read_text(encoding="utf-8")


def declared_rows():
    for variable, metric in vars(metrics).items():
        if isinstance(metric, MetricWrapperBase) and variable.isupper():
            (family,) = metric.describe()
            name = family.name.removeprefix(f"{metrics.PREFIX}_") + ("_total" if isinstance(metric, Counter) else "")
            labels = ", ".join(f"`{label}`" for label in metric._labelnames)
            yield f"| `{name}` | {family.type} | {labels} | {family.documentation} |"


def table(heading):
    return [line for line in PAGE.split(f"\n## {heading}\n")[1].split("\n## ")[0].splitlines() if line[:3] == "| `"]


def test_the_page_lists_every_metric_with_its_meaning():
    assert table("Metrics") == list(declared_rows())


def test_the_page_lists_the_outcomes_in_their_order():
    assert [re.match(r"\| `(\w+)`", line)[1] for line in table("Outcomes")] == list(metrics.RecordOutcome)
