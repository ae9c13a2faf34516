"""The answer of `impact` for people: the verdict, what it rests on, what must be mended, and the rest folded."""

from functools import partial

from consumer.query.answers import Hazard, ImpactAnswer, ImpactedJob, ImpactedReader, Redefinition
from consumer.render.answers import Outline
from consumer.render.phrases import (
    audience_section,
    caveat_section,
    explained,
    folded_section,
    job_phrase,
    job_title,
    reader_phrase,
    reader_title,
    section,
)
from consumer.render.tree import Branch
from consumer.text import short_name

_SHOWN_IN_FULL = 10
_folded = partial(folded_section, most=5)


def impact_outline(answer: ImpactAnswer) -> Outline:
    breaking = [reader for reader in answer["readers"] if reader["breaks"]]
    inactive = [*(_job(job) for job in answer["breaks"] if job["dormant"])]
    inactive += [_reader(reader) for reader in breaking if reader["dormant"]]
    refusals = (Branch(f"statement {one['statement']}: {one['reason']}") for one in answer["refused"])
    sections = [
        *section("Refused", refusals),
        *section("Jobs that break", (_job(job) for job in answer["breaks"] if not job["dormant"])),
        *section("Readers that break", (_reader(reader) for reader in breaking if not reader["dormant"])),
        *section("Hazards", map(_hazard, answer["hazards"])),
        *section("Redefined", map(_redefinition, answer["redefined"])),
        *caveat_section(answer["caveats"]),
    ]
    for one in sections:
        one.most = _SHOWN_IN_FULL
    sections += [
        *_folded("Inactive jobs and readers that break", inactive),
        *_folded("Jobs that end, and can be stopped", map(_job, answer["ends"])),
        *_folded("Tables affected", (Branch(short_name(table)) for table in answer["affected"])),
        *_folded("Readers that still work", (_reader(one) for one in answer["readers"] if not one["breaks"])),
    ]
    return Outline(answer["summary"], [Branch(answer["basis"]["summary"]), *sections, *audience_section(answer)])


def _job(job: ImpactedJob) -> Branch:
    return explained(job_phrase(job), job["reason"], brief=job_title(job))


def _reader(reader: ImpactedReader) -> Branch:
    return explained(reader_phrase(reader), reader["reason"], brief=reader_title(reader))


def _hazard(hazard: Hazard) -> Branch:
    return Branch(f"{hazard['kind']} {short_name(hazard['column'] or hazard['table'])}: {hazard['reason']}")


def _redefinition(one: Redefinition) -> Branch:
    if one["column"] is None:
        return Branch(f"{short_name(one['table'])}: its rows may differ")
    if one["before"] == one["after"]:
        return Branch(f"{short_name(one['column'])}: its values may differ")
    formulas = (f"{when}: {text or 'not written'}" for when, text in (("was", one["before"]), ("now", one["after"])))
    return explained(short_name(one["column"]), *formulas)
