"""Jobs, readers and caveats in words, the same in every answer."""

from collections.abc import Iterable, Mapping
from typing import Any

from rich.filesize import decimal

from consumer.render.tree import Branch
from consumer.text import short_name, short_time, spoken


def job_title(job: Mapping[str, Any]) -> str:
    """Name a job, as in `insert nightly_sales into mart.sales`."""
    kind, target = job["kind"].replace("_", " "), ", ".join(map(short_name, job["writes"]))
    if job["kind"] in ("view", "materialized_view"):
        return f"{kind} {target}"
    preposition = {"update": "of", "delete": "from", "ctas": "of", "export": "to"}.get(job["kind"], "into")
    return " ".join(filter(None, (kind, job["name"], preposition, target)))


def job_phrase(job: Mapping[str, Any]) -> str:
    last = "defined" if job["kind"] == "view" else "last run"
    details = [job["user"] and f"by {job['user']}", job["last_seen"] and f"{last} {short_time(job['last_seen'])}"]
    return with_details(job_title(job), [*details, _inactivity(job), owners_phrase(job)])


def reader_title(reader: Mapping[str, Any]) -> str:
    client = " ".join(filter(None, (reader["app"], reader["name"])))
    return " as ".join(dict.fromkeys(filter(None, (client, reader["user"])))) or "an unknown user"


def reader_phrase(reader: Mapping[str, Any]) -> str:
    details = [
        reader["last_seen"] and f"last query {short_time(reader['last_seen'])}",
        _inactivity(reader),
        owners_phrase(reader),
    ]
    return with_details(reader_title(reader), details)


def owners_phrase(entry: Mapping[str, Any]) -> str | None:
    return f"owned by {' and '.join(entry['owners'])}" if entry.get("owners") else None


def cost_phrase(costs: Mapping[str, Any]) -> str | None:
    """Word the figures that are known, as in `3 hours of CPU, 20 minutes of run time, 1.5 GB stored`."""
    times = {"CPU": costs["cpu_seconds"], "run time": costs["seconds"]}
    parts = [f"{_length(seconds)} of {what}" for what, seconds in times.items() if seconds is not None]
    return ", ".join(parts + ([] if costs["bytes"] is None else [f"{decimal(costs['bytes'])} stored"])) or None


def audience_section(answer: Mapping[str, Any]) -> list[Branch]:
    """Return the exposures and whom to tell, if there are any."""
    exposures = (
        Branch(with_details(one["name"], [one["type"], one["url"], owners_phrase(one)]))
        for one in answer.get("exposures", ())
    )
    notify = [Branch(f"Tell: {', '.join(answer['notify'])}")] if answer["notify"] else []
    return section("Exposures", exposures) + notify


def section(title: str, items: Iterable[Branch]) -> list[Branch]:
    """Return a heading with a count over the items, or nothing if there are none."""
    children = list(items)
    return [Branch(f"{title} ({len(children):,})", children)] if children else []


def folded_section(title: str, items: Iterable[Branch], most: int) -> list[Branch]:
    """Return a section that only names its first few items."""
    found = section(title, items)
    for one in found:
        one.is_folded, one.most = True, most
    return found


def explained(label: str, *lines: str | None, brief: str = "") -> Branch:
    return Branch(label, [Branch(line) for line in lines if line], brief=brief)


def caveat_section(caveats: Iterable[Mapping[str, Any]]) -> list[Branch]:
    return section("Caveats", (Branch(caveat["message"]) for caveat in caveats))


def _length(seconds: float) -> str:
    return "under a second" if seconds < 1 else spoken(round(seconds * 1000))


def _inactivity(entry: Mapping[str, object]) -> str | None:
    if not entry.get("dormant"):
        return None
    return "stopped" if entry.get("state") == "stopped" else "dormant"


def with_details(title: str, details: Iterable[str | None]) -> str:
    known = ", ".join(filter(None, details))
    return f"{title} ({known})" if known else title
