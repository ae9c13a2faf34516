import gzip
import os
import resource
import threading
import zipfile

import pytest

from consumer.errors import UserError
from consumer.files.inputs import open_files
from consumer.files.logs import Fault
from consumer.files.scripts import in_parts
from consumer.settings.audit import AuditSettings
from lineage_core.model.events import Event
from tests.consumer.audit.formats import FORMATS, START, Entry, console, file_log

SQL = "-- 订单汇总\nINSERT INTO 汇总\nSELECT 金额 FROM 订单"
SAVED = {
    "utf-8": lambda text: text.encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-be without a mark": lambda text: text.encode("utf-16-be"),
    "gbk": lambda text: text.encode("gbk"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "gzip of utf-16 with crlf": lambda text: gzip.compress(text.replace("\n", "\r\n").encode("utf-16")),
}


def read(*paths):
    with open_files([str(path) for path in paths], AuditSettings()) as files:
        advances = []
        items = list(files.read("db", advances.append))
        assert sum(advances) == files.size
        return items


def told(*paths):
    return [item.problem.code if isinstance(item, Fault) else item.sql for item in read(*paths)]


def log_of(**seconds):
    return "".join(file_log(Entry(f"DROP TABLE {name}", start=START + s * 1000)) + "\n" for name, s in seconds.items())


def dropped(*paths):
    return "".join(sql.removeprefix("DROP TABLE ") for sql in told(*paths))


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_files_as_people_save_them(tmp_path, save):
    (tmp_path / "a").write_bytes(save(SQL))
    (tmp_path / "b").write_bytes(save(f"\n{file_log(Entry(SQL))}\n\n{file_log(Entry('DROP TABLE t'))}"))
    events = read(tmp_path / "a", tmp_path / "b")
    assert [(event.sql, event.logged, event.database, event.place) for event in events] == [
        (SQL, False, "db", f"{tmp_path}/a"),
        (SQL, True, "shop", f"{tmp_path}/b:2"),
        ("DROP TABLE t", True, "shop", f"{tmp_path}/b:6"),
    ]


@pytest.mark.parametrize("write", FORMATS.values(), ids=FORMATS)
def test_every_format_is_told_from_a_script(tmp_path, write):
    entries = [Entry("SELECT 1", "EOF"), Entry(SQL), Entry("DROP TABLE t")]
    (tmp_path / "a.sql").write_text("\n".join(map(write, entries)), encoding="utf-8")
    assert told(tmp_path / "a.sql") == [SQL, "DROP TABLE t"]


@pytest.mark.parametrize("form", ["-- {}\nDROP TABLE t", "/*\n{}\n*/ DROP TABLE t", 'SELECT "\n{}\n"', "SELECT\n[\n1]"])
def test_a_script_may_quote_a_log(tmp_path, form):
    script = form.format(file_log(Entry("DROP TABLE x")))
    (tmp_path / "a.log").write_text(script)
    assert told(tmp_path / "a.log") == [script]


@pytest.mark.parametrize(
    ("start", "faults"),
    [("\0\0\0", []), ("OpenJDK can't say\n", []), ("x' FROM s|Digest=\n", ["undecodable"])],
)
def test_a_log_may_start_with_something_else(tmp_path, start, faults):
    (tmp_path / "a").write_text(start + console(Entry("DROP TABLE t")))
    assert told(tmp_path / "a") == [*faults, "DROP TABLE t"]


def test_text_copied_from_a_page_or_a_terminal(tmp_path):
    (tmp_path / "a").write_text("\x1b[1;31mSELECT\x1b[0m\xa0'\xa0';\ufeffUSE\u200b`\xa0`\x1a", encoding="utf-8")
    (tmp_path / "b").write_text(f"\x1b[32m{file_log(Entry('DROP TABLE t'))}\x1b[m\x1b[K")
    assert told(tmp_path / "a", tmp_path / "b") == ["SELECT '\xa0'; USE `\xa0`", "DROP TABLE t"]


def test_logs_are_merged_by_time_and_never_reordered(tmp_path):
    (tmp_path / "fe.audit.log").write_text(log_of(f=100))
    (tmp_path / "fe.audit.log.20260105-1.gz").write_bytes(gzip.compress(log_of(a=10, c=50, d=20).encode()))
    (tmp_path / "other-frontend.log").write_text(log_of(b=30, e=60))
    (tmp_path / "z.sql").write_text("DROP TABLE 0")
    assert dropped(tmp_path) == "0abcdef"


def test_a_time_just_before_its_predecessor_is_moved(tmp_path):
    (tmp_path / "a").write_text(log_of(a=11, b=10))
    first, second = read(tmp_path / "a")
    assert first.time == second.time


def test_more_rotated_files_than_descriptors(tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    allowed = max(map(int, os.listdir("/dev/fd"))) + 20
    for number in range(allowed):
        (tmp_path / f"fe.audit.log.{number}").write_text(log_of(a=-10 * number, b=5 - 10 * number))
    resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, limits[1]))
    try:
        assert dropped(tmp_path) == "ab" * allowed
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def test_a_folder(tmp_path):
    for name, text in {"V10.sql": "c", "V2.SQL": "b", "1/x.ddl": "a", ".git/x.sql": "?", "README.md": "?"}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f"DROP TABLE {text}")
    (tmp_path / "manifest.json").write_text('{"nodes": {}}')
    assert dropped(tmp_path) == "abc"
    with open_files([str(tmp_path)], AuditSettings()) as files:
        assert files.note().startswith(f"Left out {tmp_path}/README.md and 1 more")


def test_a_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_text, args=[log_of(a=1, b=2)], daemon=True).start()
    assert dropped(tmp_path / "pipe") == "ab"


def test_a_cut_gzip_log_gives_what_it_has(tmp_path):
    data = gzip.compress(log_of(**{f"t{n}": n for n in range(3000)}).encode())
    (tmp_path / "a.gz").write_bytes(data[: len(data) // 2])
    *statements, last = told(tmp_path / "a.gz")
    assert last == "truncated"
    assert len(statements) > 1000
    assert statements == [f"DROP TABLE t{n}" for n in range(len(statements))]


def test_another_encoding_matters_only_in_names(tmp_path):
    (tmp_path / "a").write_text("DROP TABLE t -- pas trouvé, Müller", encoding="latin-1")
    (tmp_path / "b").write_text("DROP TABLE Müller", encoding="latin-1")
    comment, name = read(tmp_path / "a", tmp_path / "b")
    assert comment.sql.startswith("DROP TABLE t --")
    assert "convert it to UTF-8" in name.problem.message


def test_what_cannot_be_read_names_the_cause(tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "binary").write_bytes(bytes(range(1, 200)) + b"\0\1")
    (tmp_path / "cut.gz").write_bytes(gzip.compress(b"DROP TABLE t")[:15])
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.sql", "DROP TABLE t")
    causes = {
        "gone": "No such file",
        "empty": "no SQL script",
        "binary": "is binary",
        "cut.gz": "cut off",
        "a.zip": "zip",
    }
    for name, cause in causes.items():
        with pytest.raises(UserError, match=cause):
            read(tmp_path / name)


def test_a_script_is_keyed_by_its_content_and_counts_each_time_it_is_named(tmp_path):
    for name in "ab":
        (tmp_path / name).write_text("ALTER TABLE a SWAP WITH b")
    first, second = read(tmp_path / "a", tmp_path / "a")
    assert second.key != first.key == read(tmp_path / "b")[0].key


def test_the_parts_of_a_script_keep_its_session_and_line_numbers():
    sql = "SET CATALOG c;\n-- x\nUSE d;\nSELECT ';\n';\nA; B; /* ;\n */ C;\nD"
    parts = list(in_parts(Event(sql=sql, time=0, key="k"), 2))
    assert [(part.sql, shift) for part, shift in parts] == [
        ("SET CATALOG c;\n-- x\nUSE d;\n", 0),
        ("SET CATALOG c; USE d;\nSELECT ';\n';\nA; B; /* ;\n */ C;\n", 2),
        ("SET CATALOG c; USE d;\nD", 6),
    ]
    assert len({part.key for part, _ in parts}) == 3
