"""Marks each statement's constants before it is resolved, and learns which they are from its runs."""

import re
from collections.abc import Sequence
from functools import lru_cache

from lineage_core.graph.state.lookup import is_scratch
from lineage_core.graph.state.store import Store
from lineage_core.model.constants import DAYS_TO_SETTLE, PARAMETER, SHOWN, UNKNOWN, LiteralHistory, Marks, Place
from lineage_core.model.effects import Session
from lineage_core.model.ids import temporary_key
from lineage_core.model.names import digest, table_name
from lineage_core.model.options import DAY, Options
from lineage_core.model.record import Record
from lineage_core.model.records import EventTime
from lineage_core.resolution.naming import completed
from lineage_core.resolution.resolver import Resolver
from lineage_core.syntax.nodes import Name
from lineage_core.syntax.places import Likeness, LiteralFacts
from lineage_core.syntax.statement import Statement
from lineage_core.syntax.verbs import Verb

_REFRESH_DAYS = 7  # so that a history that is still in use does not expire
_MAX_STEADY_CHARACTERS = 20_000  # its literals stay in memory
_NUMBERED = re.compile(r"[0-9a-f]*[0-9][0-9a-f]*")


Marked = tuple[Statement, tuple[str, LiteralHistory] | None]
"""The statement, and any key and history to store once it proves to be no replay."""


class _Steady(Record):
    """The marks of a run that taught nothing. Another that is like it, in the same state of things, gets the same."""

    basis: object
    likeness: Likeness
    marks: Marks


class Constants:
    def __init__(self, store: Store, resolver: Resolver) -> None:
        self._store = store
        self._resolver = resolver

    def key(self, statement: Statement, session: Session, connection: str = "") -> str | None:
        """Return the key of the statement's history, or None if it needs none."""
        if not statement.parsed_template.places or statement.marks:
            return None
        temporary = statement.tables[:1] if statement.verb is Verb.CREATE_TEMPORARY_TABLE else ()
        if (known := self._store.connections.get(connection)) is not None and known.has_temporary_tables:
            named = zip(statement.tables, self._resolver.mentions(statement, session), strict=True)
            temporary += tuple(name for name, key in named if self._store.table(temporary_key(key, connection)))
        scratch_tables = self._resolver.options.scratch_tables
        return _key(statement.shape, statement.tables, temporary, session.catalog, session.database, scratch_tables)

    def marked(self, statement: Statement, session: Session, connection: str, at: EventTime) -> Marked:
        """Mark a statement by what its earlier runs have shown. The store is only read."""
        key = self.key(statement, session, connection)
        if key is None:
            return statement, None
        old, day, template = self._store.literal_history(key), at.time // DAY, statement.parsed_template
        is_definition = template.is_definition
        is_stated = is_definition or statement.dbt_node is not None
        hides = not is_stated and len(set(statement.tables)) == 1
        basis = old and at.logged and (old, day > old.day, day >= old.day + _REFRESH_DAYS, is_stated, hides)
        steady: _Steady | None = template.derived.get(_Steady)
        if steady is not None and steady.basis == basis and statement.has(steady.likeness):
            return self._resolver.parser.with_marks(statement, steady.marks), None
        facts = statement.literal_facts()
        followed = [one for one in facts if one is not None and (is_definition or not one.is_of_one_run)]
        if not followed:
            return stated(statement, self._resolver), None
        if old is not None and len(old.places) != len(followed):
            old = None
        if not at.logged:
            seed = LiteralHistory(day, [Place(one.digest, 0) for one in followed])
            return stated(statement, self._resolver), (key, seed) if old is None else None
        if old is None or (is_stated and not old.places[0].days):
            places = [Place(one.digest, is_constant=is_stated) for one in followed]
        else:
            later = max(0, day - old.day)
            pairs = zip(old.places, followed, strict=True)
            places = [place.after(one.digest, later, is_definition) for place, one in pairs]
        shown = _hiding_new_values(facts, followed, places) if hides else facts
        marks = _marks(shown, [place.mark for place in places], is_definition)
        is_news = old is None or not old.places[0].days or (day >= old.day and places != old.places)
        is_due = is_news or (old is not None and day >= old.day + _REFRESH_DAYS)
        if not is_due and old and places == old.places and len(statement.text) <= _MAX_STEADY_CHARACTERS:
            loose = _loose(facts, [not place.digest and not hides for place in places], is_definition)
            template.derived[_Steady] = _Steady(basis, statement.likeness(loose), marks)
        lesson = (key, LiteralHistory(day, places)) if is_due else None
        return self._resolver.parser.with_marks(statement, marks), lesson


def stated(statement: Statement, resolver: Resolver) -> Statement:
    """Mark a statement that is no run, such as a script's: every literal is a constant, except a job's dates."""
    if not statement.parsed_template.places or statement.marks:
        return statement
    facts, is_definition = statement.literal_facts(), statement.parsed_template.is_definition
    digests = [one.digest for one in facts if one is not None and (is_definition or not one.is_of_one_run)]
    return resolver.parser.with_marks(statement, _marks(facts, digests, is_definition))


def _hiding_new_values(
    facts: Sequence[LiteralFacts | None], followed: Sequence[LiteralFacts], places: Sequence[Place]
) -> list[LiteralFacts | None]:
    """Show no value before it has settled, since a statement on one table is often an application's."""
    new = {one.digest for one, place in zip(followed, places, strict=True) if place.days < DAYS_TO_SETTLE}
    return [one._replace(can_show=False) if one is not None and one.digest in new else one for one in facts]


def _loose(facts: Sequence[LiteralFacts | None], followed: Sequence[bool], is_definition: bool) -> list[bool]:
    """Say of each place whether its value makes no difference, given that for the places that are followed."""
    rest = iter(followed)
    return [one is None or (one.is_of_one_run and not is_definition) or next(rest) for one in facts]


def _marks(facts: Sequence[LiteralFacts | None], followed: Sequence[str], is_definition: bool) -> tuple[str, ...]:
    marks, rest = [], iter(followed)
    for one in facts:
        mark = UNKNOWN if one is None else PARAMETER if one.is_of_one_run and not is_definition else next(rest)
        marks.append(SHOWN + mark if one is not None and one.can_show and mark == one.digest else mark)
    return tuple(marks)


@lru_cache(maxsize=8192)
def _key(
    shape: str,
    tables: tuple[Name, ...],
    temporary: tuple[Name, ...],
    catalog: str,
    database: str,
    patterns: tuple[str, ...],
) -> str:
    """Digest a statement without the numbers in its scratch tables' names, which can differ from run to run."""
    names = (table_name(*completed(parts, Session(catalog, database))) for parts in tables)
    options = Options(scratch_tables=patterns)
    scratch = {name.name.lower() for name in names if is_scratch(name, options)}
    scratch.update(parts[-1].lower() for parts in temporary)
    return digest(
        *(_NUMBERED.sub("", word) if word in scratch else word for word in shape.split(" ")), catalog, database
    )
