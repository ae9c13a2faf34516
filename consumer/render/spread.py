"""The answer of `spread` for people: the violations, and then every other place."""

from consumer.query.spread import Place, SpreadAnswer, Viewer
from consumer.render.answers import Outline
from consumer.render.phrases import audience_section, caveat_section, explained, reader_phrase, section, with_details
from consumer.render.tree import Branch
from consumer.text import counted, short_name, short_time


def spread_outline(answer: SpreadAnswer) -> Outline:
    allowed = [place for place in answer["columns"] if place["allowed"]]
    violations = [place for place in (*answer["exports"], *answer["columns"]) if not place["allowed"]]
    return Outline(
        _verdict(answer),
        [
            *section("Violations", (_place(place, with_path=True) for place in violations)),
            *section("In clear", (_place(place) for place in allowed if place["form"] == "clear")),
            *section("Hashed", (_place(place) for place in allowed if place["form"] == "hashed")),
            *section("Only counted or tested", (_place(place) for place in allowed if place["form"] == "counted")),
            *section("Exports", (_place(place, place["form"]) for place in answer["exports"] if place["allowed"])),
            *section("Readers", map(_viewer, answer["readers"])),
            *caveat_section(answer["caveats"]),
            *audience_section(answer),
        ],
    )


def _verdict(answer: SpreadAnswer) -> str:
    places = f"{counted(answer['column_count'], 'column')} and {counted(answer['export_count'], 'export')}"
    if answer["violations"]:
        return (
            f"{answer['tag']} is in clear in {counted(answer['violations'], 'place')} where it may not be, of {places}."
        )
    doubt = f", but the answer has {counted(len(answer['caveats']), 'caveat')}" if answer["caveats"] else ""
    return f"{answer['tag']} is in {places}. No violation was found{doubt}."


def _place(place: Place, *notes: str, with_path: bool = False) -> Branch:
    details = [
        *notes,
        "tagged" if len(place["path"]) == 1 else "",
        place["user"] and f"by {place['user']}",
        place["since"] and f"since {short_time(place['since'])}",
    ]
    path = " → ".join(map(short_name, place["path"])) if with_path and len(place["path"]) > 1 else None
    return explained(with_details(short_name(place["id"]), details), path)


def _viewer(viewer: Viewer) -> Branch:
    return Branch(f"{reader_phrase(viewer)}: {viewer['form']}, from {', '.join(map(short_name, viewer['columns']))}")
