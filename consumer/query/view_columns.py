"""What may read a view's column: fetches the part of the graph that `possible_reads` needs."""

from consumer.query.lookup import Start
from consumer.query.session import ReadQuery
from lineage_core.report.rows import Record
from lineage_core.report.view_readers import possible_reads

_SOURCES = "MATCH (:Column {id: $column})<-[:FEEDS]-(s)"
_VALUES = f"""{_SOURCES} MATCH (s)-[e:FEEDS]->(t) WHERE t.id = $column OR $view IN e.via
    RETURN s.id AS source, t.id AS target, e.via AS via, e.jobs AS jobs"""
_INFLUENCES = f"""{_SOURCES} MATCH (s)-[i:INFLUENCES]->(t)
    WHERE EXISTS {{ (t)<-[e:FEEDS]-() WHERE $view IN e.via }}
    RETURN s.id AS source, t.id AS target, i.jobs AS jobs"""


def possible_readers(read: ReadQuery, start: Start) -> list[Record]:
    influences = read(_INFLUENCES, column=start.id, view=start.table)
    around = {
        "column_edges": read(_VALUES, column=start.id, view=start.table),
        "influences": influences,
        "table_edges": [{"target": influence["target"], "via": [start.table]} for influence in influences],
    }
    return [link | {"type": "view"} for link in possible_reads({start.id: start.table}, around)]
