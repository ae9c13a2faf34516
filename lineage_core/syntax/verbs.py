"""What a statement is called by its first words, where its effects do not tell."""

from collections.abc import Sequence
from enum import Enum

from lineage_core.syntax.generated.SqlParser import SqlParser as Sql


class Verb(Enum):
    """Each value is the statement's first tokens, without any OR REPLACE. A SUBMIT TASK has the verb of its body."""

    INSERT_INTO = (Sql.INSERT, Sql.INTO)
    INSERT_OVERWRITE = (Sql.INSERT, Sql.OVERWRITE)
    CREATE_TEMPORARY_TABLE = (Sql.CREATE, Sql.TEMPORARY)
    CREATE_VIEW = (Sql.CREATE, Sql.VIEW)
    ALTER_TABLE = (Sql.ALTER, Sql.TABLE)
    ALTER_VIEW = (Sql.ALTER, Sql.VIEW)
    ALTER_MATERIALIZED_VIEW = (Sql.ALTER, Sql.MATERIALIZED)
    ALTER_ROUTINE_LOAD = (Sql.ALTER, Sql.ROUTINE)
    USE = (Sql.USE,)
    SET = (Sql.SET,)
    OTHER = ()

    @property
    def changes_session(self) -> bool:
        return self in (Verb.USE, Verb.SET)


_VERBS = {verb.value: verb for verb in Verb}


def verb_of(types: Sequence[int], start: int) -> Verb:
    words = tuple([kind for kind in types[start : start + 4] if kind not in (Sql.OR, Sql.REPLACE)])
    return _VERBS.get(words[:2]) or _VERBS.get(words[:1], Verb.OTHER)
