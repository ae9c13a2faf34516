"""Every place that a tag's values have reached, and in what form."""

from collections import defaultdict
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Literal, NamedTuple

from typing_extensions import TypedDict

from consumer.annotations.matching import Annotations, TagRule
from consumer.query.annotated import StoredMatcher, tagged_columns
from consumer.query.answers import Caveat, ReaderSummary
from consumer.query.caveats import job_caveats, left_out, log_caveats, named, query_caveats, spelt, watch_caveats
from consumer.query.coverage import StoredCoverage
from consumer.query.lookup import NotFound
from consumer.query.past import history_unknown
from consumer.query.session import ReadQuery
from consumer.query.summaries import optional_time, reader_summary
from consumer.store import annotations as stored
from consumer.store import copies, recorded
from consumer.store.working_set import WorkingSet
from consumer.text import printable
from lineage_core.graph.copies.spread import Held, Spread
from lineage_core.graph.past.clusters import Clusters
from lineage_core.graph.past.viewers import shown_to
from lineage_core.graph.state.store import Store
from lineage_core.model.lineage import UNKNOWN, Form, Origin
from lineage_core.model.names import column_id

FormName = Literal["counted", "hashed", "clear"]
_FORMS: dict[Form, FormName] = {Form.COUNTED: "counted", Form.HASHED: "hashed", Form.CLEAR: "clear"}


class Place(TypedDict):
    """A column or an export that holds tagged values."""

    id: str
    """A column that cannot be named is `*`."""
    table: str
    """For an export, its own id."""
    form: FormName
    allowed: bool
    path: list[str]
    """The columns that the values went through, from the tagged one to this."""
    user: str | None
    since: str | None
    """With `user`, who put them there and when. Null for a tagged column itself, and for what a script made."""
    owners: list[str]


class Viewer(ReaderSummary):
    """A reader whose queries returned tagged values."""

    form: FormName
    columns: list[str]


class SpreadAnswer(TypedDict):
    tag: str
    violations: int
    """The columns and exports that hold the values in clear and may not."""
    columns: list[Place]
    """Violations first, and then the most revealing."""
    exports: list[Place]
    readers: list[Viewer]
    column_count: int
    export_count: int
    reader_count: int
    notify: list[str]
    """The owners of the violations, and of the accounts that made them."""
    caveats: list[Caveat]


class Places(NamedTuple):
    columns: list[Place]
    exports: list[Place]

    def violations(self) -> list[Place]:
        return [place for place in (*self.columns, *self.exports) if not place["allowed"]]


def spread(read: ReadQuery, name: str, *, limit: int) -> SpreadAnswer:
    """Answer for one tag. Each list holds at most `limit` entries. Raises NotFound for a tag that is not declared."""
    annotations, coverage, store = stored.load(read.tx), StoredCoverage(read), WorkingSet(read.tx)
    tag = _tag(annotations, name)
    found = stored_spread(read, store, tag)
    present = found.present()
    places = places_of(found, present, store, tag, annotations)
    viewers = _viewers(read, coverage, store, found, annotations)
    tables = sorted({held.table for held in found})
    subject = named(tables) or f"the tag {printable(name)}"
    caveats = _doubts(present) + log_caveats(coverage, tables, subject)
    caveats += job_caveats(coverage, tables, "reads", of_columns=False)
    caveats += watch_caveats(coverage, subject) + query_caveats(coverage, tables)
    if since := copies.known_since(read.tx):
        message = f"Copies from before the upgrade at {spelt(since)} are known only by the jobs that were current then."
        caveats.append(history_unknown(f"{message} `rebuild` finds the rest."))
    if not tables:
        caveats.append({"code": "tag_unmatched", "message": f"No column that the graph knows has {subject}."})
    if max(len(places.columns), len(places.exports), len(viewers)) > limit:
        caveats.append(left_out(f"Only the first {limit:,} of each list are given; raise the limit for more."))
    violations = places.violations()
    return {
        "tag": name,
        "violations": len(violations),
        "columns": places.columns[:limit],
        "exports": places.exports[:limit],
        "readers": viewers[:limit],
        "column_count": len(places.columns),
        "export_count": len(places.exports),
        "reader_count": len(viewers),
        "notify": sorted({owner for place in violations for owner in place["owners"]}),
        "caveats": caveats,
    }


def violations_by_tag(read: ReadQuery) -> dict[str, list[Place]]:
    """List the violations of each tag that has `clear_in`."""
    annotations, store = stored.load(read.tx), WorkingSet(read.tx)
    spreads = ((tag, stored_spread(read, store, tag)) for tag in annotations.tags.values() if tag.is_restricted)
    return {tag.name: places_of(one, one.present(), store, tag, annotations).violations() for tag, one in spreads}


def tables_with_tagged_values(read: ReadQuery) -> set[str]:
    """Find the tables through which a tag's values have reached a place that still holds them, and those places."""
    store, tables = WorkingSet(read.tx), set[str]()
    for tag in stored.load(read.tx).tags.values():
        tables |= stored_spread(read, store, tag).tables_on_the_way()
    return tables


def stored_spread(read: ReadQuery, store: Store, tag: TagRule) -> Spread:
    matcher = StoredMatcher(read.tx)
    return Spread(store, tagged_columns(matcher, tag), matcher.holders())


def places_of(
    found: Spread, present: Mapping[Origin, Held], store: Store, tag: TagRule, annotations: Annotations
) -> Places:
    """Describe the places that surely hold the values. An export is one place, however many columns it has."""
    columns: list[Place] = []
    exports: dict[str, Place] = {}
    for held in sorted(present.values(), key=lambda held: (-held.form, held.table, held.column)):
        if not held.is_sure or (table := store.table(held.table)) is None:
            continue
        key, cause = table.name.id, found.cause(held)
        place: Place = {
            "id": key if table.name.is_location else _id(Origin(key, held.column)),
            "table": key,
            "form": _FORMS[held.form],
            "allowed": held.form is not Form.CLEAR or tag.allows_clear(key, held.column),
            "path": [*map(_id, found.path(held)[:-1]), _id(Origin(key, held.column))],
            "user": cause.user,
            "since": optional_time(cause.since),
            "owners": sorted({*annotations.owners_of(key), *annotations.owners_of_account(cause.user)}),
        }
        if not table.name.is_location:
            columns.append(place)
        elif key not in exports or exports[key]["allowed"] > place["allowed"]:
            exports[key] = place
    return Places(*(sorted(listed, key=lambda place: place["allowed"]) for listed in (columns, exports.values())))


def _tag(annotations: Annotations, name: str) -> TagRule:
    if name in annotations.tags:
        return annotations.tags[name]
    known = get_close_matches(name.lower(), annotations.tags) or list(annotations.tags)[:20]
    advice = f"the graph has {', '.join(known)}" if known else "the graph has none; declare one with `annotate`"
    raise NotFound(printable(f"no tag is called {name}: {advice}"))


def _id(column: Origin) -> str:
    return column_id(column.table, "*" if column.column == UNKNOWN else column.column)


def _doubts(present: Mapping[Origin, Held]) -> list[Caveat]:
    if not (tables := sorted({held.table for held in present.values() if held.column == UNKNOWN})):
        return []
    message = f"The values may be in columns of {named(tables)} that cannot be named, since a schema is missing."
    return [{"code": "unresolved_job", "message": f"{message} Load it with `sync` or `ingest`."}]


def _viewers(
    read: ReadQuery, coverage: StoredCoverage, store: Store, found: Spread, annotations: Annotations
) -> list[Viewer]:
    places: defaultdict[Origin, list[Held]] = defaultdict(list)
    for held in found:
        places[Origin(held.table, held.column)].append(held)
    viewers: list[Viewer] = []
    clusters = Clusters(recorded.options_by_cluster(read.tx))
    for reader in coverage.queries.readers_of({table for table, _ in places}, with_shapes=True):
        if seen := shown_to(reader, places, store, clusters):
            form = max(one.form for one in seen)
            viewers.append(
                {
                    **reader_summary(reader.key, max(one.last_seen for one in seen if one.form is form)),
                    "form": _FORMS[form],
                    "columns": sorted({_id(one.column) for one in seen if one.form is form}),
                    "owners": annotations.owners_of_account(reader.key.user),
                }
            )
    ranks = {name: form for form, name in _FORMS.items()}
    return sorted(viewers, key=lambda viewer: (ranks[viewer["form"]], viewer["last_seen"]), reverse=True)
