"""Deciding whether a placeholder stands for a value or for a name."""

import re

from lineage_core.syntax.client import PLACEHOLDER, PLACEHOLDER_MARK
from lineage_core.syntax.generated.SqlParser import SqlParser as Sql
from lineage_core.syntax.tokens import Tokens

_MAY_BE_A_VALUE = re.compile(rf"`(?:[0-9]|{PLACEHOLDER})+`")
_BEFORE_A_NAME = (Sql.DOT, Sql.AS, Sql.CATALOG, Sql.USE, Sql.TASK, Sql.LABEL, Sql.ENGINE)
_OPERAND_ENDS = (Sql.IDENTIFIER, Sql.QUOTED_IDENTIFIER, Sql.RIGHT_PAREN, Sql.NUMBER, Sql.STRING, Sql.PARAMETER)


class Placeholders:
    """Makes each placeholder that stands alone a `?`, until the parser finds that only a name fits there."""

    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens
        self.values: dict[int, str] = {}
        """The quoted name of each one that is taken as a value."""
        for index in [index for index, text in enumerate(tokens.texts) if text[1:2] == PLACEHOLDER_MARK]:
            name = tokens.texts[index].replace(PLACEHOLDER_MARK, "")
            is_name = tokens.types[index - 1] in _BEFORE_A_NAME or tokens.texts[index + 1 : index + 2] == ["."]
            if is_name or not _MAY_BE_A_VALUE.fullmatch(name):
                tokens.replace(index, name, Sql.QUOTED_IDENTIFIER)
            else:
                self.values[index] = name
                tokens.replace(index, "?", Sql.PARAMETER)

    def take_as_name(self, index: int) -> bool:
        """Read a placeholder as a name, except after an operand: in `FROM s ${filter}` that would hide a clause."""
        if index not in self.values or index == 0 or self._tokens.types[index - 1] in _OPERAND_ENDS:
            return False
        self._tokens.replace(index, self.values.pop(index), Sql.QUOTED_IDENTIFIER)
        return True
