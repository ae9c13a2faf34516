"""Exports of AuditLoader's table."""

import csv
import io
import json
import random
import re
import subprocess

import pytest

from consumer.errors import UserError
from consumer.files.inputs import open_files
from consumer.settings import Settings
from tests.consumer.audit.formats import START, Entry, file_log, row
from tests.consumer.catalog.frontend import PASSWORD, USER, Frontend
from tests.consumer.files.test_analyze import arrows, graph_of, run
from tests.consumer.files.test_inputs import read, told
from tests.deploy.files import ROOT
from tests.servers.tools import require_tool

# All in one second, and each quicker than the one before, so that only the counter gives their order.
STATEMENTS = [
    "CREATE TABLE s (a INT, `金额` INT)",
    "CREATE TABLE t AS -- daily, \"all\"\n\tSELECT a, `金额` FROM s WHERE a <> '\\\\' AND a <> 'x;\\ty'",
    "CREATE TABLE u AS -- from Windows\r\nSELECT a + 1 AS a\r\nFROM t",
    "ALTER TABLE u RENAME v",
    "CREATE TABLE u AS SELECT a FROM v",
]
ENTRIES = [Entry(sql, start=START + 100 * n, duration=90 - 10 * n) for n, sql in enumerate(STATEMENTS)]
ROWS = [row(entry, stmtId=n, cpuCostNs=2 * 10**9, scanBytes=-1, hitMvs=None) for n, entry in enumerate(ENTRIES)]


def tabbed(rows, escape=True):
    def cell(value):
        text = "NULL" if value is None else str(value)
        return text.replace("\\", "\\\\").replace("\n", "\\n").replace("\t", "\\t") if escape else text

    return "".join("\t".join(map(cell, cells)) + "\n" for cells in [rows[0], *(one.values() for one in rows)])


def delimited(rows, **dialect):
    writer = csv.DictWriter(text := io.StringIO(), rows[0], **dialect)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


EXPORTS = {
    "mysql --batch": lambda rows: "mysql: [Warning] Using a password is insecure.\n" + tabbed(rows),
    "mysql --raw": lambda rows: tabbed(rows, escape=False),
    "the SQL last": lambda rows: tabbed([dict(sorted(one.items(), key=lambda c: c[0] == "stmt")) for one in rows]),
    "csv": delimited,
    "all quoted": lambda rows: delimited(rows, quoting=csv.QUOTE_ALL),
    "semicolons": lambda rows: (
        "sep=;\n" + delimited([{k.upper(): v for k, v in r.items()} for r in rows], delimiter=";")
    ),
    "quoted tabs": lambda rows: delimited(rows, delimiter="\t"),
    "two joined": lambda rows: delimited(rows[:3]) + delimited(rows[2:]),
    "json": lambda rows: json.dumps(rows, indent=2),
    "json under its query": lambda rows: json.dumps({"SELECT * FROM starrocks_audit_tbl__": rows}, indent=1),
    "json lines": lambda rows: "\n".join(map(json.dumps, rows)),
}


def edges(graph):
    return [(edge["source"], edge["target"]) for edge in graph["column_edges"]], graph["problems"]


@pytest.mark.parametrize("export", EXPORTS.values(), ids=EXPORTS)
def test_an_export_in_any_order_gives_the_graph_of_the_log(export):
    expected = edges(graph_of("\n".join(map(file_log, ENTRIES))))
    assert (len(expected[0]), expected[1]) == (4, [])
    for rows in ROWS[::-1], random.Random(3).sample(ROWS, len(ROWS)):
        assert edges(graph_of(export(rows))) == expected


def test_the_manuals_command_makes_an_export_that_is_read(tmp_path, monkeypatch):
    command = re.search(r"^mysql .*?audit\.tsv$", (ROOT / "docs/shipping.md").read_text(), re.M | re.S)[0]
    with Frontend() as frontend:
        frontend.row_limit = 2
        monkeypatch.setattr(frontend, "answer", lambda sql: ([tuple(one.values()) for one in ROWS], list(ROWS[0])))
        client = f"{require_tool('mariadb')} --no-defaults -h 127.0.0.1 -P {frontend.port} -u {USER} -p{PASSWORD}"
        subprocess.run(
            command.replace("mysql -h fe -P 9030 -u lineage -p", client), shell=True, cwd=tmp_path, check=True
        )
    assert told(tmp_path) == [sql.replace("\r", "") for sql in STATEMENTS]


def test_a_row_gives_its_cost_and_a_time_in_the_frontends_zone(tmp_path):
    (tmp_path / "a.csv").write_text(delimited(ROWS[:1]))
    [event], [in_china] = read(tmp_path), read(tmp_path, time_zone="Asia/Shanghai")
    assert event.time - in_china.time == 8 * 3_600_000
    assert event.cost == read_cost(
        tmp_path, file_log(Entry("DROP TABLE t", duration=90, head={"CpuCostNs": 2 * 10**9}))
    )


def read_cost(folder, record):
    (folder / "fe.audit.log").write_text(record)
    cost = read(folder / "fe.audit.log")[0].cost
    assert None in cost
    return cost


def rows_of(*statements, **changes):
    return [row(Entry(sql, start=START + n), stmtId=n, **changes) for n, sql in enumerate(statements)]


def notes_on(rows, folder):
    (folder / "a.tsv").write_text(tabbed(rows))
    with open_files([str(folder / "a.tsv")], Settings()) as files:
        list(files.logs())
        return " ".join(files.notes())


LOSSES = {
    "4.2.1": rows_of(*["DROP TABLE t"] * 60),
    "only queries": rows_of(*['SELECT "a"'] * 60, state="EOF"),
    "exactly 200 rows": rows_of(*['DROP TABLE t -- "a"'] * 200),
    "no row for 2 days": [*rows_of("DROP TABLE t"), row(Entry("DROP TABLE u", start=START + 3 * 86_400_000))],
    "lost the end": rows_of("INSERT INTO t SELECT a FROM s".ljust(4095)),
}


@pytest.mark.parametrize("loss", LOSSES)
def test_each_loss_that_the_rows_show_is_named_and_no_other(tmp_path, loss):
    notes = notes_on(LOSSES[loss], tmp_path)
    assert [one for one in LOSSES if one in notes] == [loss]


def test_a_statement_that_was_cut_or_flattened_makes_no_edge():
    cut = "INSERT INTO t SELECT a FROM s".ljust(4094) + "_1"
    flat = "INSERT INTO u SELECT a FROM s -- and the old rows UNION SELECT"
    old_columns = [{k: v for k, v in one.items() if k != "pendingTimeMs"} for one in rows_of(cut, flat)]
    graph = graph_of(tabbed(old_columns))
    assert (arrows(graph), [problem["code"] for problem in graph["problems"]]) == ([], ["truncated"] * 2)
    assert len(arrows(graph_of(tabbed(rows_of(cut.replace("_1", "  "), f"{flat}\n".ljust(5000)))))) == 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            delimited(rows_of("DROP TABLE t", timestamp="1/5/2026 8:00")),
            ":2: cannot read the timestamp '1/5/2026 8:00'",
        ),
        ("timestamp,state,stmt\n2026-01-05 08:00:00,OK,DROP TABLE t", "has no column db"),
        ("queryId,timestamp,db,state\n1,2026-01-05 08:00:00,db,OK", "has no column stmt"),
        ("+---+\n| timestamp | db | state | stmt |\n+---+\n", "--batch"),
        (
            "*** 1. row ***\n  queryId: 1\ntimestamp: 2026-01-05 08:00:00\n     stmt: DROP TABLE t",
            "one field to a line",
        ),
        (tabbed(ROWS).partition("\n")[2], "no header"),
        (delimited(ROWS, quoting=csv.QUOTE_ALL).partition("\n")[2], "no header"),
    ],
)
def test_an_export_that_would_be_misread_is_refused(tmp_path, text, cause):
    (tmp_path / "a").write_text(text)
    with pytest.raises(UserError, match=cause):
        read(tmp_path / "a")


def test_a_damaged_row_is_a_problem_and_the_rest_is_read():
    text = delimited(rows_of("CREATE VIEW v AS SELECT a FROM s", "CREATE VIEW w AS SELECT a FROM s"))
    result = run("-", "--format", "json", text=text[: text.rindex(" FROM")])
    assert (result.exit_code, arrows(json.loads(result.stdout))) == (1, ["shop.s > shop.v"])
    assert "<stdin>:3" in result.stdout


def test_a_log_whose_time_has_a_comma_is_no_export():
    record = file_log(Entry('CREATE VIEW v AS SELECT a,"OK",1 FROM s'))
    assert arrows(graph_of("2026-01-05 10:00:00,250" + record[record.index(" [") :])) == ["shop.s > shop.v"]


def test_a_script_about_the_audit_table_is_a_script():
    assert arrows(graph_of("CREATE VIEW v AS SELECT\n  timestamp, db, state, stmt\nFROM audit")) == ["db.audit > db.v"]
