"""A tree for each table that is written, then a summary, then the problems."""

from collections import Counter
from collections.abc import Mapping

from consumer.render.diagram import Diagram, link_notes, short_name
from consumer.render.phrases import job_title, reader_title, section
from consumer.render.tree import Branch, forest, noted
from consumer.text import counted
from lineage_core.report.rows import Record, grouped


def target_trees(diagram: Diagram) -> str:
    incoming = grouped((link for link in diagram.links if link["type"] != "view"), "target")
    targets = sorted({diagram.table_of(node) for node in incoming})
    trees = [_target(diagram, table, incoming) for table in targets]
    trees.append(Branch(_summary(diagram) if trees else "No lineage: no statement moves data between tables."))
    trees += section("Broken jobs", (_broken(job) for job in diagram.jobs if job["broken_reason"]))
    trees += section("Readers", map(_reader, diagram.readers))
    trees += section("Tables whose readers are not all known", map(_query_problem, diagram.query_problems))
    if diagram.unreadable_queries:
        trees.append(Branch(f"{counted(diagram.unreadable_queries, 'query', 'queries')} could not be read."))
    if diagram.problems:
        trees.append(Branch(counted(len(diagram.problems), "problem"), list(map(_problem, diagram.problems))))
    return forest(trees)


def _target(diagram: Diagram, table: str, incoming: Mapping[str, list[Record]]) -> Branch:
    links = incoming.get(table, [])
    columns = [column for column in diagram.tables[table]["columns"] if column["id"] in incoming]
    sections = [
        Branch("from", [_source(diagram, link) for link in links if link["type"] == "table"]),
        Branch("columns", [branch for column in columns for branch in _column(column, incoming[column["id"]])]),
        Branch("influenced by", [Branch(_described(link)) for link in links if link["type"] == "influence"]),
    ]
    return Branch(noted(short_name(table), diagram.node_notes(table)), [part for part in sections if part.children])


def _source(diagram: Diagram, link: Record) -> Branch:
    return Branch(noted(short_name(link["source"]), diagram.node_notes(link["source"]) + link_notes(link)))


def _column(column: Record, links: list[Record]) -> list[Branch]:
    """Copies take a line each; the sources of an expression hang under it."""
    copies = [link for link in links if link["kind"] == "identity"]
    computed = grouped((link for link in links if link["kind"] != "identity"), "expression")
    return [Branch(f"{column['name']} ← {_described(link)}") for link in copies] + [
        Branch(f"{column['name']} = {expression}", [Branch(_described(link)) for link in sources])
        for expression, sources in computed.items()
    ]


def _described(link: Record) -> str:
    return noted(short_name(link["source"]), link_notes(link))


def _summary(diagram: Diagram) -> str:
    links = Counter(link["type"] for link in diagram.links)
    counts = {
        "table": len(diagram.tables),
        "job": len(diagram.jobs),
        "table edge": links["table"],
        "column edge": links["column"],
        "influence": links["influence"],
    }
    return ", ".join(counted(number, noun) for noun, number in counts.items())


def _broken(job: Record) -> Branch:
    return Branch(f"{job_title(job)}: {job['broken_reason']}")


def _reader(reader: Record) -> Branch:
    title = noted(reader_title(reader), [counted(reader["queries"], "query", "queries")])
    return Branch(title, [Branch(short_name(table)) for table in reader["tables"]])


def _query_problem(problem: Record) -> Branch:
    title = noted(short_name(problem["table"]), [counted(problem["queries"], "query", "queries")])
    return Branch(f"{title}: {problem['code']}: {problem['message']}")


def _problem(problem: Record) -> Branch:
    return Branch(": ".join(filter(None, (problem.get("place"), problem["code"], problem["message"]))))
