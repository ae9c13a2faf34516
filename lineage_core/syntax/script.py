"""Cutting a text into statements, and each statement into a template and its literals.

This is all the reading that a statement seen before gets, so it looks only at quotes, comments, numbers and `;`.
"""

import re

from lineage_core.model.record import Record

NUMBER_SLOT = "\x00"
STRING_SLOT = "\x01"
UNCLOSED = "\x02"
"""Stands for a quote or comment that runs to the end of the text."""
WORD_PART = r"^\x00-\x23\x25-\x2f\x3a-\x40\x5b-\x5e\x60\x7b-\x7f"
"""The whole inside of a character class: letters, digits, `_`, `$` and all that is not ASCII.

It names the others, since `re` takes milliseconds to compile each range that spans Unicode.
"""
WORD_PART_OR_DOT = WORD_PART.replace(r"\x2f", r"\x2d\x2f")

# One leading character class lets the regex engine skip plain text quickly. A number that could be part of a
# longer token stays in the template, which costs at worst a cache miss.
SPECIAL = re.compile(
    rf"""([0-9'"`;/$\x00-\x02-] (?<![{WORD_PART_OR_DOT}][0-9]) (?:
        (?<=[0-9]) (?<![0-9.][eE][+-].) [0-9]*+ (?:\.[0-9]++)? (?![{WORD_PART_OR_DOT}])
      | (?<=') [^'\\]*+ (?:(?:\\.|'')[^'\\]*+)* (?:'|\\?\Z)
      | (?<=`) [^`]*+ `?
      | (?<=") [^"\\]*+ (?:(?:\\.|"")[^"\\]*+)* (?:"|\\?\Z)
      | (?<=-) -[^\r\n]*+
      | (?<=/) \* (?:[^*]++|\*(?!/))*+ (?:\*/|\Z)
      | (?<=\$) (?<![{WORD_PART}].) \$.*?\$\$
      | (?<=[;\x00-\x02])
    ))""",
    re.VERBOSE | re.DOTALL,
)
_CLOSED = re.compile(
    r"""'[^'\\]*+(?:(?:\\.|'')[^'\\]*+)*+'|"[^"\\]*+(?:(?:\\.|"")[^"\\]*+)*+"|`[^`]*+`|/\*.*\*/|[^'"`/].*""", re.DOTALL
)
STAND_INS = {
    **dict.fromkeys("0123456789", NUMBER_SLOT),
    **dict.fromkeys("'\"$", STRING_SLOT),
    **dict.fromkeys("-/", " "),
    **dict.fromkeys("\x00\x01\x02", "\x03"),
    ";": ";",
}
_SPACES = " \t\r\n"


class RawStatement(Record):
    """One statement, without its semicolon."""

    text: str
    template: str
    """The text with a slot for each literal and a blank for each comment."""
    literals: list[str]
    """As written, one for each slot."""
    comments: list[str]
    line: int
    column: int
    terminated: bool
    shown: frozenset[int | str] = frozenset()
    """The constants that its formulas show: their slots, or the texts of those that have none."""

    def position(self, offset: int) -> tuple[int, int]:
        """The line and column, in the whole text, of an offset into the template."""
        for found in SPECIAL.finditer(self.text):
            if found.start() >= offset:
                break
            if found[0][0] != "`":
                offset += len(found[0]) - 1
        return _advanced(self.line, self.column, self.text[:offset])


def split(text: str) -> list[RawStatement]:
    """Cut a text into its statements, without the empty ones. All after an unclosed quote counts as its content."""
    parts = SPECIAL.split(text)
    template = parts.copy()
    pieces: list[RawStatement] = []
    literals: list[str] = []
    comments: list[str] = []
    start, line, column = 0, 1, 1
    end = len(parts)
    if end > 1 and not parts[-1] and not _CLOSED.fullmatch(parts[-2]):
        end -= 2
        template[end] = UNCLOSED
    for index in range(1, end, 2):
        part = parts[index]
        stand_in = STAND_INS.get(part[0])
        if stand_in is None:
            continue
        template[index] = stand_in
        if stand_in <= STRING_SLOT:
            literals.append(part)
        elif stand_in == " ":
            comments.append(part)
        elif stand_in == ";":
            written = "".join(parts[start:index])
            _add(pieces, RawStatement(written, "".join(template[start:index]), literals, comments, line, column, True))
            line, column = _advanced(line, column, written + ";")
            start, literals, comments = index + 1, [], []
    written = "".join(parts[start:]) if start else text
    _add(pieces, RawStatement(written, "".join(template[start:]), literals, comments, line, column, False))
    return pieces


def _add(pieces: list[RawStatement], raw: RawStatement) -> None:
    if raw.template.strip(_SPACES + "\u3000"):
        pieces.append(raw)
    elif pieces:
        pieces[-1].comments.extend(raw.comments)  # dbt can put its comment after the semicolon


def _advanced(line: int, column: int, passed: str) -> tuple[int, int]:
    if "\n" not in passed:
        return line, column + len(passed)
    return line + passed.count("\n"), len(passed) - passed.rindex("\n")
