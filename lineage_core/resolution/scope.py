"""Which column a name means, among the FROM items of a query and of those around it."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, field

from lineage_core.model.lineage import Origin
from lineage_core.model.record import Record
from lineage_core.resolution.columns import Columns, Field, Gap, Item
from lineage_core.resolution.context import ResolutionContext
from lineage_core.syntax.nodes import Name


class FromItem(Record):
    qualifier: Name
    """Its alias or name, after its catalog and database if it is a table."""
    columns: Columns
    starred: Sequence[Item]
    """What `name.*` lists."""


class Match(Record):
    name: str
    known: Sequence[Field] = ()
    gaps: Sequence[Gap] = ()
    """The stretches of unknown columns that could hold it too."""
    fields: int = 0
    """How many more parts the name has, which lead into a struct."""
    is_outer: bool = False
    """It was found in a query around this one."""

    def holding(self, field: str) -> "Match":
        """Leave out the columns that cannot have this field, unless that is all of them."""
        return self._replace(known=[one for one in self.known if one.has_field(field) is not False] or self.known)


@dataclass(slots=True)
class Joined:
    """FROM items, as far as they have been joined."""

    sources: list[FromItem] = field(default_factory=list)
    starred: list[Item] = field(default_factory=list)
    merged: dict[str, Field] = field(default_factory=dict)
    """The columns of USING."""
    rows: frozenset[str] = frozenset()
    empty: bool = False

    def match(self, name: str, proven: Set[Origin]) -> Match:
        if name in self.merged:
            return Match(name, [self.merged[name]])
        return _match(self.sources, name, proven)

    def qualified(self, parts: Name, proven: Set[Origin], *, any_case: bool) -> Match | None:
        """Match a qualified name. None if it starts with no FROM item."""
        match = None
        for length in range(min(3, len(parts) - 1), 0, -1):
            if sources := self.named(parts[:length], any_case=any_case):
                match = _match(sources, parts[length].lower(), proven)
                if match.known or match.gaps:
                    return match._replace(fields=len(parts) - length - 1)
        return match

    def named(self, qualifier: Name, *, any_case: bool) -> list[FromItem]:
        length = len(qualifier)
        if not any_case:
            return [source for source in self.sources if source.qualifier[-length:] == qualifier]
        return [source for source in self.sources if _folded(source.qualifier[-length:]) == _folded(qualifier)]


class Scope(Record):
    joined: Joined
    outer: "Scope | None" = None
    correlated: bool = False
    """Whether a name here could mean a column of the outer query. StarRocks allows that only in WHERE."""

    def match(self, parts: Name, context: ResolutionContext) -> Match:
        """`a.b` is a column of the FROM item `a`, or a field of the struct `a`. The innermost one wins."""
        first, proven = parts[0].lower(), context.proven
        if len(parts) == 1:
            return self._bare(first, proven)
        lacking = None
        for level in self._levels():
            column = level.joined.qualified(parts, proven, any_case=False)
            if column is not None and column.known:
                return column
            struct = level.joined.match(first, proven).holding(parts[1])
            has_field = struct.known[0].has_field(parts[1]) if struct.known else False
            # Outside WHERE a name cannot be the outer query's, so a column of unknown type must be the struct.
            if has_field or (has_field is None and column is None and not self.correlated and level is self):
                return struct._replace(fields=len(parts) - 1)
            if column is not None and column.gaps:
                return column
            lacking = lacking or column
        struct = self._bare(first, proven).holding(parts[1])._replace(fields=len(parts) - 1)
        if struct.known:
            return lacking if lacking and struct.known[0].has_field(parts[1]) is False else struct
        # The statement ran, so if an alias fits only in another case, the cluster must be ignoring case.
        folded = (level.joined.qualified(parts, proven, any_case=True) for level in self._levels())
        return lacking or next(filter(None, folded), struct)

    def _bare(self, name: str, proven: Set[Origin]) -> Match:
        match = self.joined.match(name, proven)
        if match.known or self.outer is None or (match.gaps and not self.correlated):
            return match
        outside = self.outer._bare(name, proven)
        return Match(name, outside.known, [*match.gaps, *outside.gaps], is_outer=bool(outside.known) and not match.gaps)

    def _levels(self) -> Iterator["Scope"]:
        level: Scope | None = self
        while level is not None:
            yield level
            level = level.outer


def _match(sources: Sequence[FromItem], name: str, proven: Set[Origin]) -> Match:
    """A name that two FROM items had would have been an error, so one that surely has it is the only one."""
    known: list[Field] = []
    gaps: list[Gap] = []
    for source in sources:
        columns = source.columns
        if name in columns.by_name:
            known += columns.by_name[name]
        elif columns.gaps:
            gaps += [gap for gap in columns.gaps if name not in gap.excluded]
    if gaps and not known:
        known = [Field(name, gap.column(name)) for gap in gaps if (gap.table, name) in proven]
        if len(known) != 1:
            return Match(name, (), gaps)
    return Match(name, known)


def _folded(name: Name) -> Name:
    return tuple(part.lower() for part in name)
