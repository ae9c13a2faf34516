"""What two runs of one job have in common. A job's id is made from it, so it is part of the stored format."""

import re
from collections.abc import Sequence

from lineage_core.syntax.generated.SqlParser import SqlParser as Sql

_VALUES = frozenset({"?", "***", "true", "false"})
_TYPES = ("date", "datetime")
_OPERAND_ENDS = (Sql.IDENTIFIER, Sql.QUOTED_IDENTIFIER, Sql.DOT_IDENTIFIER, Sql.RIGHT_PAREN, Sql.RIGHT_BRACKET, Sql.END)
_LIST = re.compile(r"(?<= in \( )(?:\?|null)(?: , (?:\?|null))*+(?= \))|(?<=\[ )\?(?: , \?)*+(?= ])")
_ROWS = re.compile(r"(?<=values )(\([?, ]*+\))(?: , \([?, ]*+\))++")


def shape(masked: Sequence[str], types: Sequence[int]) -> str:
    """From tokens whose plain literals are already `?`."""
    words = [""]
    for index, text in enumerate(masked):
        word = text.lower()
        if word in _VALUES:
            is_sign = words[-1] == "-" and words[-2] != "?" and types[index - 2] not in _OPERAND_ENDS
            if is_sign or words[-1] in _TYPES:
                words.pop()
            words.append("?")
        elif word:
            words.append(word)
    return _ROWS.sub(r"\1", _LIST.sub("?", " ".join(words).replace("`", "")))
