"""What two runs of one job have in common. A job's id is made from it, so it is part of the stored format."""

import re
from collections.abc import Sequence

from lineage_core.syntax.generated.SqlParser import SqlParser as Sql

_VALUES = frozenset({"?", "***", "true", "false"})
_TYPES = ("date", "datetime")
_OPERAND_ENDS = (Sql.IDENTIFIER, Sql.QUOTED_IDENTIFIER, Sql.DOT_IDENTIFIER, Sql.RIGHT_PAREN, Sql.RIGHT_BRACKET, Sql.END)
# The keywords of the first release. A later one counts as a name here, so that adding it changes no job's id.
_FIRST_KEYWORDS = frozenset(
    """
    add after all alter and anti array as asc asof assert_rows aware before between binary bitshiftleft
    bitshiftright bitshiftrightlogical blackhole by cache case catalog collate column columns comment convert create
    cross current data database date datetime day delete desc dialect dictionary distinct div drop else end except
    exclude exists export external false field files filter first fn following for format from full group grouping
    having hour if ignore in index infile inner insert intersect interval into is join key label last lateral left
    like limit load map match match_all match_any materialized microsecond millisecond minus minute mod modify month
    name negative not null nulls of offset on or order outer outfile over overwrite partition partitioned partitions
    path pipe pivot preceding properties qualify quarter range recover recursive refresh regexp rename replace
    replica right rlike rollup routine row rows sample schedule schema second select semi separator set sets stop
    stored submit swap system_time table tablet tablets task temporary terminated then timestamp to true truncate
    unbounded union update use using values version view week when where with year
    """.split()  # noqa: SIM905
)
_LIST = re.compile(r"(?<= in \( )(?:\?|null)(?: , (?:\?|null))*+(?= \))|(?<=\[ )\?(?: , \?)*+(?= ])")
_ROWS = re.compile(r"(?<=values )(\([?, ]*+\))(?: , \([?, ]*+\))++")


def shape(masked: Sequence[str], types: Sequence[int]) -> str:
    """Return a statement's shape, from tokens whose plain literals are already `?`."""
    words = [""]
    for index, text in enumerate(masked):
        word = text.lower()
        if word in _VALUES:
            is_sign = words[-1] == "-" and words[-2] != "?" and not _ends_operand(words[-2], types[index - 2])
            if is_sign or words[-1] in _TYPES:
                words.pop()
            words.append("?")
        elif word:
            words.append(word)
    return _ROWS.sub(r"\1", _LIST.sub("?", " ".join(words).replace("`", "")))


def _ends_operand(word: str, kind: int) -> bool:
    return kind in _OPERAND_ENDS or (word.isidentifier() and word not in _FIRST_KEYWORDS)
