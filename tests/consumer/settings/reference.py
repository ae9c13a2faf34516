"""Writes the tables in docs/settings.md from the code: python -m tests.consumer.settings.reference"""

from pathlib import Path
from typing import Literal, get_args, get_origin

from consumer.settings import Settings
from consumer.settings.loading import default_of

PAGE = Path(__file__).parents[3] / "docs" / "settings.md"
_MARK = "<!-- The rest is written by `python -m tests.consumer.settings.reference`. -->\n"
_TITLES = {"StarRocksSettings": "StarRocks", "AuditSettings": "Audit records"}


def page():
    groups = reversed(Settings.__bases__)
    return PAGE.read_text(encoding="utf-8").partition(_MARK)[0] + _MARK + "".join(map(_section, groups))


def _section(group):
    title = _TITLES.get(group.__name__, group.__name__.removesuffix("Settings"))
    rows = "".join(_row(name, field) for name, field in group.model_fields.items())
    return f"\n## {title}\n\n| Setting | Default | Meaning |\n|---|---|---|\n{rows}"


def _row(name, field):
    default = f"`{default_of(field)}`" if default_of(field) else ""
    meaning = " ".join(field.description.split())
    if get_origin(field.annotation) is Literal:
        meaning += " One of " + ", ".join(f"`{choice}`" for choice in get_args(field.annotation)) + "."
    return f"| `{name}` | {default} | {meaning} |\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
