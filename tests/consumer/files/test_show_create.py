"""What a real mysql client prints, when the stand-in frontend answers SHOW CREATE."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from lineage_core import analyze
from tests.consumer.catalog.frontend import PASSWORD, USER, Frontend
from tests.consumer.files.test_analyze import graph_of
from tests.servers.tools import require_tool

TABLE = """CREATE TABLE `s` (
  `a` int(11) NULL COMMENT "金额 | <net> & \\"gross\\"",
  `b` varchar(9) NULL DEFAULT "\\\\" COMMENT "a\ttab"
) ENGINE=OLAP 
DUPLICATE KEY(`a`)
DISTRIBUTED BY RANDOM
PROPERTIES (
"replication_num" = "1"
);"""  # noqa: W291
VIEW = "CREATE VIEW `v` (`x`) AS SELECT -- it's a comment\n`db`.`s`.`a`\nFROM `db`.`s`\nWHERE b < 'it\\'s'"
MATERIALIZED = "CREATE MATERIALIZED VIEW `m` (`x`)\nREFRESH MANUAL\nAS SELECT * FROM v;"
QUESTIONS = "SHOW CREATE TABLE s;\nSHOW CREATE VIEW v;\nSHOW CREATE MATERIALIZED VIEW m;\n"
LAYOUTS = ["-B", "-N", "-r", "-N -r", "-t", "-t -N", "-E", "-E -N", "-vvv", "-v", "-X", "-H"]


@pytest.fixture(scope="module")
def frontend():
    with Frontend() as frontend:
        view_fields = ["View", "Create View", "character_set_client", "collation_connection"]
        frontend.show_create = {
            "s": ([("s", TABLE)], ["Table", "Create Table"]),
            "v": ([("v", VIEW, "utf8", "utf8_general_ci")], view_fields),
            "m": ([("m", MATERIALIZED)], ["Materialized View", "Create Materialized View"]),
        }
        yield frontend


def client(frontend):
    program = require_tool("mysql" if shutil.which("mysql") else "mariadb")
    return f"{program} --no-defaults --default-character-set=utf8mb4 -h 127.0.0.1 -P {frontend.port} -u {USER}"


def shell(command, text=""):
    environment = os.environ | {"MYSQL_PWD": PASSWORD}
    return subprocess.run(
        ["bash", "-c", command], input=text.encode(), env=environment, stdout=subprocess.PIPE, check=True
    ).stdout


def assert_is_the_whole_schema(output):
    graph, expected = graph_of(output), analyze(f"{TABLE} {VIEW}; {MATERIALIZED}").to_dict()
    assert (graph["problems"], graph["column_edges"]) == ([], expected["column_edges"]), output
    assert len(graph["column_edges"]) == 2
    assert [table["columns"] for table in graph["tables"]] == [table["columns"] for table in expected["tables"]]


@pytest.mark.parametrize("layout", [*LAYOUTS, "-N | cut -f2", "| cut -f2"])
def test_every_layout(frontend, layout):
    assert_is_the_whole_schema(shell(f"{client(frontend)} {layout}", QUESTIONS))


def test_output_that_went_through_an_editor_or_a_web_page(frontend):
    output = shell(client(frontend), QUESTIONS).decode()
    assert_is_the_whole_schema(output.replace(" ", "\xa0").replace("\n", "  \r\n").encode("utf-16"))


def test_the_command_in_the_manual(frontend):
    frontend.table("db.s", "a b")
    frontend.view("db.v", "x", "SELECT 1")
    frontend.materialized_view("db.m", "x", "CREATE")
    manual = (Path(__file__).parents[3] / "docs/catalog.md").read_text()
    [command] = re.findall(r"^sr\(\) .*?\n(.*?) > schema\.sql$", manual, re.MULTILINE | re.DOTALL)
    assert_is_the_whole_schema(shell(f'sr() {{ {client(frontend)} -N "$@"; }}\n{command.replace("shop raw", "db")}'))


def test_a_session_copied_from_a_terminal_and_the_line_of_a_problem():
    graph = graph_of(
        "mysql> USE raw;\nDatabase changed\nmysql> show create table s\\G\n"
        "*************************** 1. row ***************************\n"
        "       Table: s\nCreate Table: CREATE TABLE `s` (\n  `a` int\n)\n1 row in set (0.00 sec)\n\n"
        "t\tCREATE TABLE `t` (\\n  `a` int\\n)\nu\tCREATE TABLE `u` (\\n  `a`,,\\n)\n"
    )
    assert [table["id"] for table in graph["tables"]] == ["default_catalog.raw.s", "default_catalog.raw.t"]
    assert [problem["message"][:8] for problem in graph["problems"]] == ["line 12,"]


def test_a_script_may_quote_such_output():
    graph = graph_of("/*\ns\tCREATE TABLE `s` (\\n a int)\n*/ CREATE TABLE t AS SELECT '\nBye\n' AS x")
    assert ([table["name"] for table in graph["tables"]], graph["problems"]) == (["t"], [])
