"""The answer of `incident` for people."""

from consumer.query.incident import BadExport, Healed, IncidentAnswer, Rerun
from consumer.render.answers import Outline
from consumer.render.phrases import (
    audience_section,
    caveat_section,
    explained,
    folded_section,
    job_phrase,
    reader_title,
    section,
)
from consumer.render.tree import Branch
from consumer.text import counted, listed, short_name, short_time

_NAMED_WHEN_FOLDED = 10


def incident_outline(answer: IncidentAnswer) -> Outline:
    source = short_name(answer["source"])
    steps = [Branch(f"First mend {source} itself, which is still bad.")] if answer["to"] is None else []
    readers = (
        Branch(f"{reader_title(reader)}: {', '.join(map(short_name, reader['tables']))}")
        for reader in answer["readers"]
    )
    return Outline(
        _incident_verdict(answer),
        [
            *steps,
            *section("Run again, in this order", map(_rerun, answer["rerun"])),
            *section("Exports that went out", map(_export, answer["exports"])),
            *section("Readers who may have seen it", readers),
            *section("Healed since", map(_healed, answer["healed"])),
            *folded_section("Downstream and clean", map(Branch, map(short_name, answer["clean"])), _NAMED_WHEN_FOLDED),
            *caveat_section(answer["caveats"]),
            *audience_section(answer),
        ],
    )


def _incident_verdict(answer: IncidentAnswer) -> str:
    bad, source = len(answer["rerun"]), short_name(answer["source"])
    counts = {"table": bad + len(answer["healed"]), "export": len(answer["exports"]), "reader": len(answer["readers"])}
    if not (reached := listed(counts)):
        return f"Nothing {'is known to have taken' if answer['caveats'] else 'took'} in the bad data of {source}."
    still = f"{counted(bad, 'table')} {'is' if bad == 1 else 'are'}" if bad else "No table downstream is"
    return f"The bad data of {source} reached {reached}. {still} still bad."


def _runs(row: Rerun | BadExport) -> str:
    first, last = short_time(row["first_run"]), short_time(row["last_run"])
    return f"at {first}" if first == last else f"from {first} to {last}"


def _rerun(row: Rerun) -> Branch:
    columns = f"bad columns: {', '.join(row['columns'])}" if row["columns"] else None
    deletion = f"first delete the rows written {_runs(row)}" if row["appends"] else None
    label = f"{short_name(row['table'])} (bad since {short_time(row['first_run'])})"
    runs = (f"{'refresh' if job['kind'] == 'materialized_view' else 'run'} {job_phrase(job)}" for job in row["jobs"])
    loading = None if row["jobs"] else "load it again: a SWAP brought the bad rows, and no known job wrote them"
    return explained(label, columns, deletion, loading, *runs)


def _export(row: BadExport) -> Branch:
    return explained(f"{row['id']} (written {_runs(row)})", *(f"by {job_phrase(job)}" for job in row["jobs"]))


def _healed(row: Healed) -> Branch:
    period = f"bad from {short_time(row['from'])} to {short_time(row['to'])}"
    return Branch(f"{short_name(row['table'])} ({period}{', dropped' if row['dropped'] else ''})")
